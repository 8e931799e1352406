"""The checks and the models that a matrix adds."""
