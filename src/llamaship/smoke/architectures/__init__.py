"""A tiny model of each architecture that the pin supports, from upstream's own generator."""
