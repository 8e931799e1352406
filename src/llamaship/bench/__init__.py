"""`llamaship bench`: our variants beside what people would use in their place."""
