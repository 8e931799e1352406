"""`nox -s figures`: what a release costs its users, apart from inference."""
