"""Sensors that give the target away."""

import numpy as np
import pandas as pd

from vestige.core.settings import Problem
from vestige.core.windows import Array, Windows

MIN_WINDOWS = 12
AGREEMENT = 0.99
MIN_TARGETS = 5
LINE_TOLERANCE = 1e-3


def find_leaks(windows: Windows, problem: Problem) -> tuple[str, ...]:
    """The sensors whose last reading in a window is the target in another form.

    The tests ask for an exact relation, which the noise of a real sensor never allows, however
    well it predicts.
    """
    if windows.y is None:
        return ()
    leaks = []
    for i, sensor in enumerate(windows.sensors):
        read = ~np.isnan(windows.x[:, -1, i])
        last, truth = windows.x[read, -1, i].astype(np.float64), windows.y[read]
        if len(last) < MIN_WINDOWS:
            continue
        if _is_code(last, truth) or (problem == "regression" and _is_rescaled(last, truth)):
            leaks.append(sensor)
    return tuple(leaks)


def _is_code(values: Array, truth: Array) -> bool:
    """Whether values and targets pair off one to one, and too often for chance."""
    pairs = pd.DataFrame({"value": values, "truth": truth}).value_counts().reset_index(name="n")
    matched = pairs.drop_duplicates("truth").drop_duplicates("value")
    # A pair seen a few times proves nothing: a quantised sensor repeats, and windows overlap.
    proven = matched["n"][matched["n"] > 5]
    if len(proven) < 2 or proven.sum() < len(values) / 2:
        return False
    # The commonest target is set aside, or a flat sensor would pass for the code of a rare class.
    rest = np.sum(truth != matched["truth"].iloc[0])
    return bool(
        matched["n"].sum() >= AGREEMENT * len(values)
        and matched["n"].iloc[1:].sum() >= AGREEMENT * rest
    )


def _is_rescaled(values: Array, targets: Array) -> bool:
    """Whether the two lie on a line, apart from where either is held at a cap or a floor."""
    free = np.ones(len(values), bool)
    for side in (values, targets):
        free &= (side > side.min()) & (side < side.max())
    values, targets = values[free], targets[free]
    if min(len(np.unique(values)), len(np.unique(targets))) < MIN_TARGETS:
        return False
    near = np.ones(len(values), bool)
    for _ in range(2):  # The second fit is without the worst few, which may be typing errors.
        centred = values - values[near].mean()
        slope = np.sum((centred * targets)[near]) / max(np.sum(centred[near] ** 2), 1e-300)
        error = np.abs(targets - targets[near].mean() - slope * centred)
        near = error <= np.quantile(error, AGREEMENT)
    return bool(error[near].max() <= LINE_TOLERANCE * np.ptp(targets[near]))
