"""Static checks of the files that ship."""
