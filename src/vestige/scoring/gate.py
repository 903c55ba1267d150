"""The reasons to keep a batch out of the model."""

import math
from collections.abc import Mapping

from vestige.core.scores import Evaluation, Score, Summary
from vestige.core.settings import GateSettings


def uninformative(summary: Summary, settings: GateSettings) -> str | None:
    """Why the batch is no better than a constant, if its held-out part can show that."""
    if summary.chance is None or summary.chance <= settings.chance:
        return None
    return (
        "its labels vary, but on held-out windows it predicts them no better than a constant "
        f"(p = {summary.chance:.2f})"
    )


def harmful(
    before: Evaluation, after: Evaluation, tasks: Mapping[str, str], settings: GateSettings
) -> str | None:
    """How the new model is clearly worse on a past batch, if it is. `tasks` is by batch."""
    for batch, old in before.batches.items():
        new = after.batches.get(batch)
        if new is not None and (harm := _harm(old, new, settings)):
            return f"it makes task {tasks[batch]!r} clearly worse: {harm} (estimated)"
    return None


def _harm(old: Score, new: Score, settings: GateSettings) -> str | None:
    if old.metric == "rmse":
        noise = new.value * math.sqrt(2 / new.windows)
        allowed = settings.rmse_rise / 100 * (old.spread or math.inf) + noise
    else:
        allowed = settings.error_rise + _noise(new.value, new.windows)
    if new.value - old.value > allowed:
        return f"{old.show()} becomes {new.show()}"
    for name, recall in old.recall.items():
        now = new.recall[name]
        if recall - now > settings.recall_drop + _noise(now, sum(new.confusion[name].values())):
            return f"the recall of {name!r} falls from {recall:.0f}% to {now:.0f}%"
    return None


def _noise(percent: float, windows: int) -> float:
    """Two standard errors of a percentage."""
    return 2 * math.sqrt(percent * (100 - percent) / windows)
