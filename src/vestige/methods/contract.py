"""What the steps ask of a method. They never ask for its name.

Memories and models are frozen dataclasses that `models.packing` can store. A method draws
its random numbers from torch's own generator, which its caller has seeded.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, Protocol, TypeVar

from vestige.core.bundle import Bundle
from vestige.core.errors import InputError
from vestige.core.prediction import Prediction
from vestige.core.settings import Settings
from vestige.core.windows import Array, Windows


class Memory(Protocol):
    """What is kept of one batch: always a generator and a labeller."""

    def predict(self, windows: Windows) -> Prediction:
        """The labeller's answer, for windows with the batch's sensors."""

    def embed(self, windows: Windows) -> Array:
        """(windows, dimensions) real windows in the space where the generator works."""

    def disclose(self, count: int) -> Array:
        """What a holder of this memory can draw, in that same space, for the privacy audit.

        That is about `count` samples over all classes, and anything kept of a tiny class.
        """


class Model(Protocol):
    def predict(self, windows: Windows, task: str | None = None) -> Prediction:
        """For windows of any subset of the known sensors. `task` says whose they are."""


M = TypeVar("M", bound=Memory)
S = TypeVar("S", bound=Model)


@dataclass(frozen=True)
class Trial(Generic[M]):
    """A memory of part of a batch, and the part that it did not see. Never stored."""

    memory: M
    held_out: Windows


@dataclass(frozen=True)
class Remembered(Generic[M]):
    task: str
    memory: M


class Method(ABC, Generic[M, S]):
    """A way to learn a sequence of batches.

    A `chained` method builds on the previous model and on the arriving windows, and gets its
    memories in order of arrival, the arriving one last. Any other gets neither, and gets its
    memories in an order that does not depend on arrival.
    """

    chained: ClassVar[bool] = False
    memory_type: type[M]
    model_type: type[S]

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @abstractmethod
    def memorize(self, windows: Windows, trial: Trial[M] | None = None) -> M:
        """The memory of one batch. `trial` may calibrate it."""

    @abstractmethod
    def replay(self, memories: Sequence[Remembered[M]]) -> Bundle:
        """Samples from the memories, each pseudo-labelled by its own labeller."""

    @abstractmethod
    def solve(
        self,
        memories: Sequence[Remembered[M]],
        replay: Bundle,
        previous: S | None,
        windows: Windows | None,
    ) -> S: ...

    def update(self, memories: Sequence[Remembered[M]], previous: S, windows: Windows | None) -> S:
        """Like `solve`, but in closed form: `previous` keeps its trained networks."""
        raise InputError("This store's method has no fast memory to update. Use `vestige learn`.")

    @abstractmethod
    def rehearse(self, model: S, memory: M) -> tuple[Array, Prediction] | None:
        """The truth of fresh samples from a memory, and the model's answer without a task.

        None if the model knows none of the memory's sensors.
        """
