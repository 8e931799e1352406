"""`check`: finds out whether the runtime or the file is why a model gives gibberish."""
