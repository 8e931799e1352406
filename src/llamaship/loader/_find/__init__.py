"""Finds the runtime in use, and where it came from. Nothing here opens a library."""
