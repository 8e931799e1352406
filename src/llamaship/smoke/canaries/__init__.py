"""Tiny seeded models, and what they should compute."""
