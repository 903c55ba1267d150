"""The reader for NASA's C-MAPSS turbofan engines (Saxena, Goebel, Simon and Eklund, 2008)."""

from pathlib import Path

import numpy as np

from vestige.core.errors import InputError
from vestige.data.public.source import PublicData, find, named_windows, numbers

COLUMNS = 26  # engine, cycle, three settings and 21 sensors
SENSORS = (2, 3, 4, 7, 8, 9, 11, 12, 13, 14, 15, 17, 20, 21)  # the others are flat in FD001
WINDOW = 30
CAP = 125


def read_turbofan(folder: Path, subset: str = "FD001") -> PublicData | None:
    """Every window of the engines that ran to failure, and the last one of each test engine."""
    found = find(folder, f"train_{subset}.txt*")
    if not found:
        return None

    def beside(part: str) -> Path:
        plain = found[0].with_name(f"{part}_{subset}.txt")
        return next(iter(sorted(plain.parent.glob(f"{plain.name}*"))), plain)

    train, test = numbers(found[0], COLUMNS), numbers(beside("test"), COLUMNS)
    life_left = numbers(beside("RUL"), 1)[:, 0]
    if len(life_left) != len(np.unique(test[:, 0])):
        raise InputError(f"{beside('RUL')} needs one line for each engine of {beside('test')}.")
    rows = []
    for part, table in (("train", train), ("test", test)):
        for place, engine in enumerate(np.unique(table[:, 0]).astype(int)):
            life = table[table[:, 0] == engine][:, [4 + sensor for sensor in SENSORS]]
            life = np.pad(life, ((max(0, WINDOW - len(life)), 0), (0, 0)), mode="edge")
            last = len(life) - WINDOW
            for start in range(last + 1) if part == "train" else [last]:
                left = last - start if part == "train" else life_left[place]
                rows.append((life[start : start + WINDOW], left, f"{part}-{engine}", start))
    x, y, engines, starts = map(np.array, zip(*rows, strict=True))
    names = [f"s{sensor}" for sensor in SENSORS]
    windows = named_windows(x, names, np.minimum(y, CAP).astype(float), engines, starts)
    return PublicData(windows, np.char.startswith(engines, "test"))
