"""Gets a runtime from a published site."""
