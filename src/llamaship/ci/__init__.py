"""A release that is spread over many machines: its plan, and the gathering of its parts."""
