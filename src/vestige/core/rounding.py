"""Rounding that keeps a stored range from being anyone's reading."""

import numpy as np


def rounded_outwards(low: float, high: float) -> tuple[float, float]:
    """A range to about two digits of its length, so that neither end is anyone's reading."""
    length = max(high - low, 1e-2 * abs(high) if high == low else 0) or 1
    step = 10.0 ** np.floor(np.log10(length) - 1.5)
    return float(np.floor(low / step) * step), float(np.ceil(high / step) * step)
