"""Opens the core, and asks it. The choice itself is made in libggml."""
