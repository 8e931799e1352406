"""The order of the steps, and what moves a pin or explains a choice."""
