"""Compiles the core and the modules."""
