"""Options that several commands share."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Group, Parameter

from vestige.api import Vestige
from vestige.core.errors import ServiceError, StoreError, VestigeError
from vestige.core.params import read_changes
from vestige.core.reading import Reading
from vestige.store.state import Check

DEFAULT_STORE = "vestige-store"
READING, STORE = Group("Reading a file", sort_key=2), Group("Store and settings", sort_key=1)

Address = Annotated[
    str, Parameter(env_var="VESTIGE_STORE", group=STORE, help="A folder or s3://BUCKET/PREFIX.")
]
ReadingOptions = Annotated[Reading | None, Parameter(name="*", group=READING, show_default=False)]
Allowed = Annotated[
    tuple[Check, ...],
    Parameter(show_default=False, help="Pass over a check that would stop the batch. Recorded."),
]
AsJson = Annotated[bool, Parameter(name="--json", help="Print JSON.")]


@Parameter(name="*", group=STORE)
@dataclass(frozen=True)
class Changes:
    """Changes to the store's settings.

    Parameters
    ----------
    params
        A YAML file of settings, by section.
    set
        One setting, as `solver.steps=500`. May be repeated.
    """

    params: Path | None = None
    set: Annotated[tuple[str, ...], Parameter(show_default=False)] = ()

    def read(self) -> dict[str, Any]:
        return read_changes(self.params, self.set)


NO_CHANGES = Changes()


@contextmanager
def changing(store: str, changes: Changes = NO_CHANGES) -> Iterator[Vestige]:
    """A store whose MLflow mirror is updated once, after the command has shown its results."""
    vestige = Vestige(store, changes.read(), auto_mirror=False)
    before = vestige.store.state()
    try:
        yield vestige
    except ServiceError:
        raise  # the mirror would only wait for the same server again
    except VestigeError as error:
        with suppress(VestigeError):  # the first error is the one to report
            if isinstance(error, StoreError) or vestige.store.state().versions != before.versions:
                vestige.mirror()
        raise
    vestige.mirror()
