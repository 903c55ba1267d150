"""Merges the class statistics of any number of batches, by name, into one fast memory."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from vestige.models.fast_memory import FastMemory, TaskView
from vestige.models.gaussian import factor_scores, stack_factors
from vestige.models.layout import Layout
from vestige.models.outcomes import Outcomes
from vestige.models.statistics import PRIOR_WINDOWS, ClassStatistics

MOST_DETAILS = 48
MOST_PAIRS = 1500
MOST_FACTORS = 384
FILLING_FACTORS = 48
FULL_TRUST = 2
# The relevance at which a feature is trusted by half. Windows along a trend are much alike, so
# a feature can follow a target by chance more easily than it can tell classes apart.
HALF_TRUST_CLASSES, HALF_TRUST_LEVELS = 0.25, 3.0
PAIRS_PER_SENSOR = 2.5
LARGEST = 6e4  # of float16


@dataclass(frozen=True)
class _Part:
    """One batch's statistics on the pool's columns and outcomes."""

    task: str
    columns: Tensor
    counts: Tensor  # (outcomes,)
    errors: Tensor  # (outcomes,)
    means: Tensor  # (outcomes, columns)
    scale: Tensor
    basis: Tensor
    redundancy: Tensor

    @classmethod
    def of(cls, task: str, batch: ClassStatistics, layout: Layout, outcomes: Outcomes) -> "_Part":
        located = layout.locate(batch.layout)
        kept = (located >= 0).nonzero()[:, 0]
        shares = outcomes.encode(batch.outcomes.values).T * batch.counts
        counts = shares.sum(1)
        shares /= counts[:, None].clamp(min=1e-9)
        means = shares @ batch.raw_means[:, kept]
        rest = batch.scale[kept], batch.basis[:, kept], batch.redundancy[kept]
        return cls(task, located[kept], counts, shares.square() @ batch.mean_error, means, *rest)

    @property
    def weights(self) -> Tensor:
        """(outcomes, 1) a blurred mean counts for fewer windows than it has."""
        return torch.minimum(self.counts, 1 / self.errors.clamp(min=1e-9))[:, None]


def pool(
    batches: Sequence[tuple[str, ClassStatistics]], caution: float, strangeness: float = 1.0
) -> FastMemory:
    """The fast memory of some tasks' batches."""
    layout = Layout.union([batch.layout for _, batch in batches], MOST_DETAILS, MOST_PAIRS)
    outcomes = Outcomes.union([batch.outcomes for _, batch in batches])
    parts = [_Part.of(task, batch, layout, outcomes) for task, batch in batches]

    counts, sums, errors = torch.zeros(3, len(outcomes), layout.width)
    within, redundancy = torch.zeros(2, layout.width)
    for part in parts:
        counts[:, part.columns] += part.weights
        sums[:, part.columns] += part.weights * part.means
        errors[:, part.columns] += part.weights.square() * part.errors[:, None]
        within[part.columns] += part.weights.sum() * part.scale.square()
        redundancy[part.columns] += part.weights.sum() * part.redundancy
    seen, totals = counts > 0, counts.sum(0)
    centre = sums.sum(0) / totals
    means = torch.where(seen, sums / counts, centre)
    errors = torch.where(seen, errors / counts.square(), 0)

    # How a class differs from batch to batch is spread too, for a window of unknown origin.
    departures = [(part.means - means[:, part.columns]) * (part.weights > 0) for part in parts]
    variance = within.clone()
    for part, departure in zip(parts, departures, strict=True):
        variance[part.columns] += (part.weights * departure.square()).sum(0)
    scale = (variance / totals).sqrt()
    factors = stack_factors(
        [_factors(*each, scale, totals) for each in zip(parts, departures, strict=True)],
        layout.width,
        MOST_FACTORS,
    )
    means = ((means - centre) / scale).clamp(-LARGEST, LARGEST)

    diversity = _diversity(parts, departures, counts)
    relevance = _relevance(means, counts, errors * redundancy / totals)
    half_trust = HALF_TRUST_CLASSES if outcomes.classes else HALF_TRUST_LEVELS
    relevance_weight = relevance / (relevance + half_trust)
    trust = FULL_TRUST * relevance_weight / _pair_discount(layout, batches, diversity)
    _fill_unseen(means, seen, factors, trust.sqrt())
    windows = torch.stack([part.counts for part in parts]).sum(0)
    # Classes start level, so that a rare failure is not drowned. Levels of a target do not.
    prior = torch.zeros(len(outcomes)) if outcomes.classes else (windows + 1).log()
    views = {
        task: _view(task, batches, parts, departures, scale, diversity)
        for task in sorted({task for task, _ in batches if task})
    }
    return FastMemory(
        layout=layout,
        outcomes=outcomes,
        centre=centre,
        scale=scale,
        means=means.clamp(-LARGEST, LARGEST).half(),
        mean_errors=errors.half(),
        factors=factors.half(),
        relevance=relevance,
        trust=trust,
        prior=prior,
        caution=caution,
        strangeness=strangeness,
        tasks=views,
    )


def _factors(
    part: _Part, departure: Tensor, scale: Tensor, totals: Tensor
) -> tuple[Tensor, Tensor]:
    within = part.basis * (part.scale * part.weights.sum().sqrt())
    between = (part.weights.sqrt() * departure)[part.counts > 0]
    return part.columns, torch.cat([within, between]) / (scale * totals.sqrt())[part.columns]


def _diversity(parts: Sequence[_Part], departures: Sequence[Tensor], counts: Tensor) -> float:
    """The share of the batches' disagreement that sampling does not explain, from 0 to 1."""
    found = expected = 0.0
    for part, departure in zip(parts, departures, strict=True):
        rows = part.counts > 0
        others = 1 - part.weights[rows] / counts[rows][:, part.columns]
        found += float((departure[rows] / part.scale).square().clamp(max=25).sum())
        expected += float((part.errors[rows, None] * part.redundancy * others).sum())
    return max(0.0, 1 - expected / found) if min(found, expected) > 1e-3 else 0.0


def _relevance(means: Tensor, counts: Tensor, errors: Tensor) -> Tensor:
    """Variance between the classes beyond chance, with all but the smallest weighted alike."""
    weights = counts / (counts + PRIOR_WINDOWS)
    weights /= weights.sum(0)
    offsets = means - (weights * means).sum(0)
    return (weights * (offsets.square() - (1 - weights) * errors)).sum(0).clamp(min=1e-3)


def _pair_discount(
    layout: Layout, batches: Sequence[tuple[str, ClassStatistics]], diversity: float
) -> Tensor:
    """Pairs outnumber sensors and depend on mounting, so they count less where tasks differ."""
    pairs = sum(len(batch.layout.pairs) for _, batch in batches)
    sensors = sum(len(batch.layout.sensors) for _, batch in batches)
    excess = max(0.0, (pairs / sensors / PAIRS_PER_SENSOR) ** 2 - 1)
    return 1 + (layout.owners[0] != layout.owners[1]) * diversity * excess


def _fill_unseen(means: Tensor, seen: Tensor, factors: Tensor, weight: Tensor) -> None:
    """Give a class that no batch saw through a sensor the mean that its other features imply."""
    others = ~torch.eye(len(means), dtype=torch.bool)
    for row in (seen.any(1) & ~seen.all(1)).nonzero()[:, 0]:
        directions = torch.cat([factors[:FILLING_FACTORS], means[others[row]] / len(means) ** 0.5])
        known = weight * seen[row]
        implied = factor_scores(directions * known, means[row, None] * known) @ directions
        means[row] = torch.where(seen[row], means[row], implied[0])


def _view(
    task: str,
    batches: Sequence[tuple[str, ClassStatistics]],
    parts: Sequence[_Part],
    departures: Sequence[Tensor],
    scale: Tensor,
    diversity: float,
) -> TaskView:
    own = [i for i, part in enumerate(parts) if part.task == task]
    counts, shifts = torch.zeros(2, len(parts[0].counts), len(scale))
    for i in own:
        counts[:, parts[i].columns] += parts[i].weights
        shifts[:, parts[i].columns] += parts[i].weights * departures[i]
    outcomes = Outcomes.union([batches[i][1].outcomes for i in own])
    columns = counts.any(0).nonzero()[:, 0]
    shifts = diversity * shifts / (counts + 1) / scale
    shifts = shifts[counts.any(1)] if outcomes.classes else shifts
    return TaskView(outcomes, columns, shifts[:, columns].clamp(-LARGEST, LARGEST).half())
