"""Speeds up a process that spends most of its time on imports."""

import atexit
import gc


def collect_garbage_rarely() -> None:
    """Python would search torch's many objects again and again, and once more at exit."""
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
