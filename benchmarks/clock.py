"""Processor seconds of one thread, which other work on the machine disturbs least."""

from collections.abc import Callable
from time import process_time
from typing import Any


def seconds(work: Callable[..., object], *arguments: Any, **options: Any) -> float:
    start = process_time()
    work(*arguments, **options)
    return process_time() - start
