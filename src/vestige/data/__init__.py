"""Tables and arrays in, windows out."""
