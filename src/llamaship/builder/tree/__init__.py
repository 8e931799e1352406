"""What the pinned tree has, and whether our hooks into it take hold."""
