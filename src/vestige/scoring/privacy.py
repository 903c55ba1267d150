"""Measures of how much a memory gives away about single windows."""

import numpy as np

from vestige.core.prediction import Prediction
from vestige.core.scores import Audit
from vestige.core.windows import Array
from vestige.scoring.metrics import class_columns

LEAST_RATIO = 0.5
LEAST_CLOSEST = 0.2
NEAR_SHARE = 0.1
MOST_NEIGHBOURS = 300


def shows_copies(audit: Audit) -> bool:
    ratio = 1 if audit.distance_ratio is None else audit.distance_ratio
    return ratio < LEAST_RATIO or audit.closest < LEAST_CLOSEST


def distance_ratio(samples: Array, trained: Array, held_out: Array) -> float | None:
    """How near the closest tenth of the samples come to trained windows, against held-out ones.

    Give as many of each, since more windows are nearer by chance.
    """
    near, far = (
        float(np.quantile(_distances(samples, part).min(1), NEAR_SHARE))
        for part in (trained, held_out)
    )
    return near / far if far > 0 else None


def closest_approach(samples: Array, windows: Array) -> float:
    """The least distance from a sample to a window, over that between neighbouring windows.

    A window far from all others, as in a tiny class, is judged by the usual spacing instead.
    A window that occurs twice is a pattern, and is not judged.
    """
    distances = _distances(samples, windows)
    suspects = np.argsort(distances.min(0))[:MOST_NEIGHBOURS]
    between = _distances(windows[suspects], windows)
    between[np.arange(len(suspects)), suspects] = np.inf
    # The space is in units of the within-class spread, which caps the spacing of lone windows.
    spacing = np.minimum(between.min(1), np.sqrt(windows.shape[1]) / 2)
    single = spacing > 1e-2 * np.sqrt(windows.shape[1])
    if not single.any():
        return 1.0
    spacing = np.minimum(spacing, np.median(spacing[single]))
    return float((distances[:, suspects].min(0)[single] / spacing[single]).min())


def membership_auc(trained: tuple[Array, Prediction], held_out: tuple[Array, Prediction]) -> float:
    """The AUC of calling a window "trained" when the model fits its truth well."""
    inside, outside = _fit(*trained), np.sort(_fit(*held_out))
    ranks = np.searchsorted(outside, inside, "left") + np.searchsorted(outside, inside, "right")
    return float(ranks.mean() / 2 / len(outside))


def _fit(truth: Array, prediction: Prediction) -> Array:
    if prediction.probabilities is None:
        return np.asarray(-np.abs(prediction.values - truth))
    # What the other classes get keeps its detail where the true one's share rounds to 1.
    others = prediction.probabilities.copy()
    others[np.arange(len(truth)), class_columns(truth, prediction)] = 0
    return np.asarray(-others.sum(1))


def _distances(a: Array, b: Array) -> Array:
    a = np.nan_to_num(a).astype(np.float64)
    blocks = []
    for start in range(0, len(b), 1024):
        block = np.nan_to_num(b[start : start + 1024]).astype(np.float64)
        squares = np.einsum("ij,ij->i", a, a)[:, None] + np.einsum("ij,ij->i", block, block)
        blocks.append(np.sqrt(np.maximum(squares - 2 * a @ block.T, 0)))
    return np.concatenate(blocks, axis=1)
