"""What the core carries for bindings and for programs in other languages."""
