"""The evidence, for people and for CI."""
