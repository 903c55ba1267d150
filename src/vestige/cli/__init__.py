"""The commands. Results go to standard output, and progress to standard error."""

from vestige.cli.app import main

__all__ = ["main"]
