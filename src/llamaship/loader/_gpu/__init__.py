"""Finds the cards, chooses a GPU variant for them, and loads it."""
