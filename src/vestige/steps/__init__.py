"""The seven steps of an arrival."""
