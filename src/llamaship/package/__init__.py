"""Wheels, archives, packages for other ecosystems, and dist/."""
