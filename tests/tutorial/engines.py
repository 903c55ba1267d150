"""Simulated engines, in the layout of NASA's C-MAPSS files."""

from pathlib import Path

import numpy as np

SENSORS = 21
SETTINGS = np.array(
    [[0, 0, 100], [10, 0.25, 100], [20, 0.7, 100], [25, 0.62, 60], [35, 0.84, 100], [42, 0.84, 100]]
)


def write_fleet(folder: Path, name: str, conditions: int) -> None:
    """The first test engine is too young to fill a window."""
    random = np.random.default_rng(conditions)
    trained = [_engine(number, conditions, random) for number in range(1, 13)]
    whole = [_engine(number, conditions, random) for number in range(1, 41)]
    seen = [21, *(random.integers(31, len(engine) - 5) for engine in whole[1:])]
    tested = [engine[:cycles] for engine, cycles in zip(whole, seen, strict=True)]
    for part, engines in (("train", trained), ("test", tested)):
        formats = ["%d", "%d", *["%.4f"] * (3 + SENSORS)]
        np.savetxt(folder / f"{part}_{name}.txt", np.vstack(engines), formats, newline="  \n")
    left = np.subtract(list(map(len, whole)), seen)
    np.savetxt(folder / f"RUL_{name}.txt", left, "%d", newline=" \n")


def _engine(number: int, conditions: int, random: np.random.Generator) -> np.ndarray:
    """One row for each cycle until it fails. As in the real files, some sensors never move."""
    design = np.random.default_rng(0)
    levels = design.uniform(100, 600, SENSORS) * design.uniform(0.7, 1, (len(SETTINGS), SENSORS))
    alive = np.arange(SENSORS) % 4 > 0
    drifts = design.choice([-1, 1], SENSORS) * design.uniform(3, 8, SENSORS)
    life = random.integers(140, 200)
    cycles, flown = np.arange(1, life + 1), random.integers(conditions, size=life)
    wear = np.exp((cycles - life) / 55)[:, None]
    readings = levels[flown] + alive * (wear * drifts + random.normal(0, 0.5, (life, SENSORS)))
    settings = SETTINGS[flown] + random.normal(0, [0.002, 0.0003, 0], (life, 3))
    return np.column_stack([np.full(life, number), cycles, settings, readings])
