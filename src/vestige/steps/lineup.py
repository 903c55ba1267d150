"""The memories that a run's model rests on, as the state stands now."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Any

from vestige.core.errors import InputError, MissingObjectError
from vestige.core.record import digest_values
from vestige.core.settings import Settings
from vestige.methods.contract import Method, Remembered
from vestige.methods.registry import method_of
from vestige.models.packing import unpack
from vestige.models.runtime import reproducible
from vestige.predictor import Predictor
from vestige.steps.manifest import Manifest
from vestige.store.state import Batch, Ref, State, Version, present
from vestige.store.store import Store, WithdrawnError, model_folder

Step = Callable[[Store, Settings, Manifest], Manifest]


@dataclass(frozen=True)
class Lineup:
    store: Store
    state: State
    settings: Settings
    manifest: Manifest

    @cached_property
    def method(self) -> Method[Any, Any]:
        return method_of(self.settings)

    @cached_property
    def new(self) -> list[Batch]:
        """The arrivals that this model adds. A chained method takes one at a time."""
        manifest, found = self.manifest, []
        for batch in map(self.state.batch, manifest.arrivals):
            kept = manifest.memories.get(batch.id)
            if batch.status == "quarantined" and manifest.accept:
                found.append(batch)
            elif batch.is_open and kept is not None and kept.objection is None:
                found.append(batch.replace(memory=kept.memory, summary=kept.summary))
        return found[:1] if self.method.chained else found

    @cached_property
    def members(self) -> list[Batch]:
        only = self.manifest.only
        learned = [b for b in self.state.with_status("learned") if only is None or b.id in only]
        if self.method.chained:
            order = self.state.head.batches if self.state.head else ()
            return [*sorted(learned, key=lambda batch: order.index(batch.id)), *self.new]
        return sorted([*learned, *self.new], key=lambda b: (present(b.memory).digest, b.task, b.id))

    @cached_property
    def ids(self) -> list[str]:
        return [batch.id for batch in self.members]

    @cached_property
    def base(self) -> Version | None:
        """The latest version that rests on nothing but members."""
        ids = set(self.ids)
        return next((v for v in reversed(self.state.live_versions) if ids >= {*v.batches}), None)

    @property
    def is_settled(self) -> bool:
        """Whether there is nothing to solve."""
        if self.new or not self.members:
            return not self.members
        if self.manifest.rebuild and self.method.chained:
            if self.settings.model_shaping() != present(self.base).settings:
                raise InputError(cannot_rebuild(self.settings))
            return True
        return not self.manifest.rebuild

    @property
    def is_update(self) -> bool:
        """Whether the fast memory alone takes in what is new."""
        fast = bool(self.new) and all(batch.fast for batch in self.new)
        return fast and self.base is not None and not self.manifest.rebuild

    @property
    def digest(self) -> str:
        return digest_values(self.ids, self.base and self.base.number, self.is_update)

    @cached_property
    def memories(self) -> list[Remembered[Any]]:
        kind, read = self.method.memory_type, self.store.read_bundle
        return [Remembered(b.task, unpack(kind, read(present(b.memory)))) for b in self.members]

    def model_at(self, ref: Ref | None) -> Any:
        return None if ref is None else Predictor.from_bytes(self.store.read(ref)).model

    def derive(self, name: str, inputs: Any, make: Callable[[], bytes]) -> Ref:
        """An object made from the members' memories and some other inputs."""

        def seeded() -> bytes:
            with reproducible(self.settings.seed, self.settings.compute):
                return make()

        memories = [(batch.task, batch.memory) for batch in self.members]
        inputs = memories, self.settings.seed, self.settings.compute, inputs
        return self.store.derive(model_folder(self.ids), self.ids, name, inputs, seeded)


def cannot_rebuild(settings: Settings) -> str:
    return (
        f"The method {settings.method} builds each model from the one before and from raw "
        "windows, which are gone. So it can neither rebuild nor forget a learned task."
    )


def on_current_lineup(work: Callable[[Lineup], Manifest]) -> Step:
    """A step that starts again if a batch is forgotten or expires while it works."""

    @wraps(work, assigned=("__module__", "__name__", "__qualname__", "__doc__"))
    def step(store: Store, settings: Settings, manifest: Manifest) -> Manifest:
        while True:
            lineup = Lineup(store, store.state(), settings, manifest)
            try:
                return work(lineup)
            except (WithdrawnError, MissingObjectError):
                if Lineup(store, store.state(), settings, manifest).digest == lineup.digest:
                    raise

    del step.__wrapped__  # its signature is a step's
    return step
