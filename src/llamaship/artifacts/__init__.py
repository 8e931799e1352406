"""What the steps hand on: components, descriptors, evidence and releases."""
