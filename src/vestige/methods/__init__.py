"""How models combine over a sequence of tasks."""
