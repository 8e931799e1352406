"""The ABI of the pinned headers, as the compiler sees it, and how two of them differ."""
