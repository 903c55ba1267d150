"""Tools for working on Vestige. They are not part of the package."""
