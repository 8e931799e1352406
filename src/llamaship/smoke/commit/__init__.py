"""Tells a commit's own arithmetic from a bad build, by asking the commit's plain build."""
