"""Wheels, archives and dist/."""
