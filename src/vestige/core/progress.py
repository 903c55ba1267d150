"""Progress bars on standard error, shown only where a caller has switched them on."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.console import Console

Item = TypeVar("Item")
_console: ContextVar["Console | None"] = ContextVar("console", default=None)


@contextmanager
def progress_on(console: "Console") -> Iterator[None]:
    token = _console.set(console)
    try:
        yield
    finally:
        _console.reset(token)


def track(items: Sequence[Item], description: str) -> Iterable[Item]:
    """The items, behind a bar if a terminal is watching."""
    console = _console.get()
    if console is None or not console.is_terminal:
        return items
    from rich.progress import track as bar

    return bar(items, description, console=console, transient=True)
