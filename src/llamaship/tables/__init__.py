"""One row for each architecture, system and GPU backend. One that has no row is an error."""
