"""What C++, ggml and the GPUs' libraries say when memory or threads are short, or a card busy."""

OUT_OF_RESOURCE_MESSAGES = (
    *("bad_alloc", "failed to allocate", "failed to map segment", "Cannot allocate"),
    *("out of memory", "busy or unavailable", "OutOfDeviceMemory", "OutOfHostMemory"),
    *("ALLOC_FAILED", "resource allocation failed", "NOT_INITIALIZED", "was not initialized"),
    "Resource temporarily unavailable",
)
