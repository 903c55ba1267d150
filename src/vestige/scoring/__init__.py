"""Scores, held-out splits, the privacy audit and the gate: numpy only, no I/O."""
