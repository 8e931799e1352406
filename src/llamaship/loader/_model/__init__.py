"""`Model`, on the shim."""
