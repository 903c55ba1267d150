"""A class that the store has never seen, taught with ten windows."""

import shutil
import tempfile
from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks.clock import seconds
from benchmarks.streams import arrays_of, scratch_store, stream_of
from vestige.api import Vestige

TAUGHT = 10
CLASSES_AT_ONCE = 4


def teaching(name: str, data: Path | None, seed: int) -> dict[str, float]:
    """Each store lacks a few classes. Each of those is taught to a copy of it, by task 1."""
    stream, rows = stream_of(name, data, seed), []
    first, test = stream.train[0], stream.test[0]
    rng = np.random.default_rng(seed)
    classes = rng.permutation(np.unique(first.truth))
    for unknown in np.array_split(classes, -(-len(classes) // CLASSES_AT_ONCE)):
        others = arrays_of(test.rows(~np.isin(test.truth, unknown)))
        with scratch_store("classification") as vestige:
            for place, train in enumerate(stream.train):
                known = arrays_of(train.rows(~np.isin(train.truth, unknown)))
                arrival = seconds(vestige.learn, known, str(place))
            before = vestige.evaluate(others, "0").value
            for label in unknown:
                with tempfile.TemporaryDirectory() as folder:
                    copy = Vestige(shutil.copytree(vestige.store.address, Path(folder, "store")))
                    examples = first.rows(
                        rng.permutation(np.flatnonzero(first.truth == label))[:TAUGHT]
                    )
                    update = seconds(copy.update, arrays_of(examples), "0")
                    new = copy.evaluate(arrays_of(test.rows(test.truth == label)), "0")
                    loss = copy.evaluate(others, "0").value - before
                rows.append((100 - new.value, loss, arrival, update))
    recall, loss, arrival, update = map(fmean, zip(*rows, strict=True))
    return {
        "recall of the new class": recall,
        "worst recall": min(rows)[0],
        "points lost by the others": loss,
        "arrival s": arrival,
        "update s": update,
        "arrival / update": arrival / update,
    }
