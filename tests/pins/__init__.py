"""`nox -s pins`."""
