"""Measurements of the default method. `docs/benchmarks.md` has their results."""
