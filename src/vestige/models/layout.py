"""Which feature stands in which column, keyed by sensor names."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import torch
from torch import Tensor

from vestige.core.windows import Windows
from vestige.models.front_end import PAIR_WIDTH, SENSOR_WIDTH, UNIT_WIDTH, extract


@dataclass(frozen=True)
class Layout:
    """Each sensor's features in the order of `sensors`, then each pair's.

    `sensors` is sorted, and `pairs` (pairs, 2) holds positions in it, sorted too.
    """

    sensors: tuple[str, ...]
    pairs: Tensor

    @classmethod
    def union(cls, layouts: Sequence[Self], most_pairs: int) -> Self:
        """All the sensors, and the pairs that most layouts have."""
        sensors = tuple(sorted({name for layout in layouts for name in layout.sensors}))
        bare = cls(sensors, torch.zeros(0, 2, dtype=torch.long))
        every = torch.cat([bare.positions(layout.sensors)[layout.pairs] for layout in layouts])
        codes, votes = bare._codes(every).unique(return_counts=True)
        codes = codes[votes.argsort(descending=True, stable=True)[:most_pairs]].sort().values
        return cls(sensors, torch.stack([codes // len(sensors), codes % len(sensors)], 1))

    @property
    def width(self) -> int:
        return len(self.sensors) * SENSOR_WIDTH + len(self.pairs) * PAIR_WIDTH

    @cached_property
    def owners(self) -> Tensor:
        """(2, width) the sensors that a feature needs: the same one twice, or a pair."""
        single = torch.arange(len(self.sensors)).repeat_interleave(SENSOR_WIDTH).expand(2, -1)
        return torch.cat([single, self.pairs.T.repeat_interleave(PAIR_WIDTH, 1)], 1)

    @cached_property
    def has_unit(self) -> Tensor:
        """(width,) whether a feature is in its sensor's own unit."""
        column = torch.arange(self.width)
        return (column < len(self.sensors) * SENSOR_WIDTH) & (column % SENSOR_WIDTH < UNIT_WIDTH)

    def positions(self, names: Iterable[str]) -> Tensor:
        """Where each name stands among the sensors, or -1."""
        known = {name: position for position, name in enumerate(self.sensors)}
        return torch.tensor([known.get(name, -1) for name in names], dtype=torch.long)

    def among(self, names: Iterable[str]) -> Self:
        """The part of this layout that the named sensors can fill."""
        sensors = tuple(sorted(set(names) & set(self.sensors)))
        renumbered = torch.full((len(self.sensors),), -1)
        renumbered[self.positions(sensors)] = torch.arange(len(sensors))
        pairs = renumbered[self.pairs]
        return type(self)(sensors, pairs[(pairs >= 0).all(1)])

    def locate(self, other: "Layout") -> Tensor:
        """(other.width,) the column here of each of the other layout's features, or -1."""
        sensors = self.positions(other.sensors)
        codes = torch.cat([self._codes(self.pairs), torch.tensor([len(self.sensors) ** 2])])
        wanted = self._codes(sensors[other.pairs])
        pairs = torch.searchsorted(codes, wanted)
        pairs[(codes[pairs] != wanted) | (sensors[other.pairs] < 0).any(1)] = -1

        def columns(blocks: Tensor, width: int, start: int) -> Tensor:
            found = start + blocks[:, None] * width + torch.arange(width)
            return found.masked_fill(blocks[:, None] < 0, -1).flatten()

        split = len(self.sensors) * SENSOR_WIDTH
        return torch.cat([columns(sensors, SENSOR_WIDTH, 0), columns(pairs, PAIR_WIDTH, split)])

    def features(self, windows: Windows) -> Tensor:
        """(windows, width), of windows that have all these sensors."""
        return extract(windows.keep(set(self.sensors)).x, self.pairs)

    def _codes(self, pairs: Tensor) -> Tensor:
        return pairs[:, 0] * len(self.sensors) + pairs[:, 1]
