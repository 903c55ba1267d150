"""Deadlines, holds, forgetting, and the proof of all three."""
