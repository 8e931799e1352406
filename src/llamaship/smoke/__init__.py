"""The gibberish gate: runs each staged variant and judges its output."""
