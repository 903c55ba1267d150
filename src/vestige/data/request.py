"""What one reading of a delivery is for."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from vestige.core.names import sensor_key
from vestige.core.reading import TARGET_SOURCES, Reading
from vestige.core.settings import DataSettings
from vestige.data.decisions import Decisions
from vestige.data.options import expand_names, split_pairs


@dataclass(frozen=True)
class Request:
    """The arguments that every stage of reading needs, and the log that they all write to.

    Attributes:
        insisted: The options given for this very delivery. A column that one of them names must
            exist, while saved options pass over what a later file lacks.
    """

    reading: Reading
    shape: DataSettings
    labelled: bool
    latest: bool = False
    wanted: Collection[str] | None = None
    insisted: Collection[str] = ()
    log: Decisions = field(default_factory=Decisions)

    def with_options(self, **changes: Any) -> Self:
        return replace(self, reading=self.reading.replace(**changes))

    @cached_property
    def aliases(self) -> dict[str, str]:
        pairs = split_pairs(self.reading.sensor_aliases, sensor_key)
        return {theirs: sensor_key(ours) or theirs for theirs, ours in pairs.items()}

    def in_store(self, name: str) -> str:
        """The key of a column in the store."""
        return self.aliases.get(sensor_key(name), sensor_key(name))

    def named(self, entries: Iterable[str], present: Collection[str]) -> set[str]:
        """The `present` columns that an option's entries name, as the file or the store does."""
        names = set(expand_names(entries, present))
        return {column for column in present if {column, self.in_store(column)} & names}

    def wants(self, column: str) -> bool:
        return self.wanted is None or self.in_store(column) in self.wanted

    @property
    def classifies(self) -> bool:
        return self.shape.problem == "classification"

    @property
    def target_sources(self) -> list[str]:
        """The options in force that give labels or targets from outside the table."""
        return [name for name in TARGET_SOURCES if self.labelled and getattr(self.reading, name)]
