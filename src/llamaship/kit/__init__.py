"""The gate for a machine that has only Python: one file goes there, and one comes back."""
