"""Upstream's server, CLI, bench and quantize, as a part of a release."""
