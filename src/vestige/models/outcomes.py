"""What can be predicted: named classes, or levels of a target that are treated as classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from vestige.core.names import label_key
from vestige.core.prediction import Prediction
from vestige.core.rounding import rounded_outwards
from vestige.core.windows import Array

LEVELS = 16
FEWEST_IN_LEVEL = 4
COVERAGE = 0.9
# The probabilities that give the best mean are too soft for an interval, which would cover 96%.
INTERVAL_SHARPNESS = 1.4


@dataclass(frozen=True)
class Outcomes:
    """Either `classes`, sorted by their key, or rising `levels` that lie within `span`."""

    classes: tuple[str, ...] = ()
    levels: tuple[float, ...] = ()
    span: tuple[float, ...] = ()

    def __len__(self) -> int:
        return len(self.classes) + len(self.levels)

    @classmethod
    def of(cls, y: Array) -> tuple[Self, Tensor]:
        """The outcomes of some labels or targets, and the position of each among them."""
        if y.dtype.kind != "f":
            names, positions = np.unique(y, return_inverse=True)
            outcomes = cls(classes=tuple(sorted(map(str, names), key=label_key)))
            return outcomes, outcomes.positions(names)[positions]
        shares = np.linspace(0, 1, int(np.clip(len(y) // 8, 2, LEVELS)) + 1)[1:-1]
        # Halfway between even steps and even counts, so that a skewed target keeps its detail.
        cuts = [-np.inf]
        for cut in (np.quantile(y, shares) + y.min() + shares * np.ptp(y)) / 2:
            if min(np.sum((y >= cuts[-1]) & (y < cut)), np.sum(y >= cut)) >= FEWEST_IN_LEVEL:
                cuts.append(cut)
        positions = np.digitize(y, cuts[1:])
        levels = np.bincount(positions, y) / np.bincount(positions)
        span = rounded_outwards(float(y.min()), float(y.max()))
        return cls(levels=tuple(levels.tolist()), span=span), torch.from_numpy(positions)

    @classmethod
    def union(cls, parts: Sequence[Self]) -> Self:
        if parts[0].classes:
            names = sorted((name for part in parts for name in part.classes), reverse=True)
            spellings = {label_key(name): name for name in names}
            return cls(classes=tuple(spellings[key] for key in sorted(spellings)))
        every = np.concatenate([part.levels for part in parts])
        levels = np.unique(np.quantile(every, np.linspace(0, 1, min(LEVELS, len(every)))))
        span = min(part.span[0] for part in parts), max(part.span[1] for part in parts)
        return cls(levels=tuple(levels.tolist()), span=span)

    def positions(self, labels: Sequence[str] | Array) -> Tensor:
        """Where each label stands among the classes, or -1."""
        known = {label_key(name): position for position, name in enumerate(self.classes)}
        return torch.tensor([known.get(label_key(name), -1) for name in labels], dtype=torch.long)

    def encode(self, y: Array) -> Tensor:
        """(len(y), outcomes): one-hot labels, or each target shared by the levels around it."""
        if self.classes:
            return (self.positions(y)[:, None] == torch.arange(len(self))).float()
        shares = [np.interp(y, self.levels, unit) for unit in np.eye(len(self))]
        return torch.tensor(np.stack(shares, 1), dtype=torch.float32)

    @property
    def values(self) -> Array:
        return np.array(self.classes or self.levels)

    def decode(self, probabilities: Tensor) -> Prediction:
        shares = probabilities.double().numpy()
        shares /= shares.sum(1, keepdims=True)
        if self.classes:
            return Prediction.of_classes(self.classes, shares)
        mean = shares @ self.values
        sharp, tail = shares**INTERVAL_SHARPNESS, (1 - COVERAGE) / 2
        sharp /= sharp.sum(1, keepdims=True)
        low, high = self._quantile(sharp, tail), self._quantile(sharp, 1 - tail)
        return _with_interval(mean, low, high)

    def decode_shifted(self, probabilities: Tensor, shifts: Tensor) -> Prediction:
        """Like `decode`, with each target and its interval moved within the span."""
        prediction, shift = self.decode(probabilities), shifts.numpy()
        if prediction.interval is None:
            return prediction
        (lowest, highest), ends = self.span, prediction.interval.T
        # An end that has reached the span stays there, as many targets may lie at a cap.
        ends = np.where(np.isin(ends, self.span), ends, (ends + shift).clip(lowest, highest))
        return _with_interval((prediction.values + shift).clip(lowest, highest), *ends)

    def _quantile(self, shares: Array, share: float) -> Array:
        """Each level spreads evenly up to the midpoints, and the outer ones reach the span."""
        levels = self.values
        edges = np.concatenate([levels[:1], (levels[1:] + levels[:-1]) / 2, levels[-1:]])
        below = shares.cumsum(1) - shares
        passed = np.clip((share - below) / np.maximum(shares, 1e-12), 0, 1)
        inner: Array = edges[0] + passed @ np.diff(edges)
        if share < 0.5:
            return np.where(passed[:, 0] < 1, self.span[0], inner)
        return np.where(passed[:, -1] > 0, self.span[1], inner)


def _with_interval(values: Array, low: Array, high: Array) -> Prediction:
    interval = np.stack([np.minimum(low, values), np.maximum(high, values)], 1)
    return Prediction(values, interval=interval)
