"""The matrix, recipes and pins, from files to typed values."""
