"""Tests a module on the user's machine, and remembers the verdict."""
