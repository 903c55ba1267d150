"""What one step hands to the next: addresses and digests, never raw data."""

from vestige.core.record import Record
from vestige.store.state import Ref


class Kept(Record):
    """A batch's memory and its summary. `objection` keeps the memory out of the model."""

    memory: Ref
    summary: Ref
    objection: str | None = None


class Manifest(Record):
    """A run's orders, then what its steps have made so far.

    Attributes:
        arrivals: The batches to learn. One that is learned already is only finished off.
        accept: Take the arrivals out of quarantine, past the gate.
        rebuild: Solve with the given settings even if no batch is new.
        only: Solve for just these learned batches.
        promote: Let the settings make the version the champion.
        replaces: Commit only while this version is the champion, and take its place.
        experiment: Change nothing in the state, and delete nothing.
        memories: By arriving batch.
        version: The version that holds the result, once published.
    """

    arrivals: tuple[str, ...] = ()
    accept: bool = False
    rebuild: bool = False
    only: tuple[str, ...] | None = None
    promote: bool = True
    replaces: int | None = None
    experiment: bool = False
    memories: dict[str, Kept] = {}
    replay: Ref | None = None
    model: Ref | None = None
    evaluation: Ref | None = None
    version: int | None = None
