"""Checks a binding's declarations against the runtime's ABI."""
