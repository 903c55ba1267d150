"""Learning and prediction, side by side with MiniRocket and the first paper's recipe."""

from pathlib import Path
from statistics import median

import numpy as np
from aeon.classification.convolution_based import MiniRocketClassifier
from aeon.regression.convolution_based import MiniRocketRegressor

from benchmarks.clock import seconds
from benchmarks.streams import arrays_of, problem_of, scratch_store, stream_of
from vestige.benchmark.recipe_time import recipe_seconds
from vestige.core.windows import Array, Windows

PREDICTED = 1000


def peers(name: str, data: Path | None, seed: int) -> dict[str, float]:
    """Medians over tasks 2 to 5. The first task pays for imports and compilation on both sides."""
    stream, rows = stream_of(name, data, seed), []
    problem = problem_of(stream.train[0])
    rocket = MiniRocketRegressor if problem == "regression" else MiniRocketClassifier
    with scratch_store(problem) as vestige:
        for place, (train, test) in enumerate(zip(stream.train, stream.test, strict=True)):
            task, peer = f"task {place}", rocket(random_state=0)
            query = test.rows(np.arange(PREDICTED) % len(test))
            rows.append(
                {
                    "arrival s": seconds(vestige.learn, arrays_of(train), task),
                    "MiniRocket fit s": seconds(peer.fit, _scaled(train, train), train.truth),
                    "predict ms": seconds(vestige.predict, arrays_of(query)),
                    "predict with task ms": seconds(vestige.predict, arrays_of(query), task),
                    "MiniRocket predict ms": seconds(peer.predict, _scaled(query, train)),
                }
            )
    found = {key: median(row[key] for row in rows[1:]) for key in rows[0]}
    found["recipe s"] = recipe_seconds(stream.train[0], problem)
    slower = max(found["predict ms"], found["predict with task ms"])
    return found | {
        "recipe / arrival": found["recipe s"] / found["arrival s"],
        "arrival / MiniRocket fit": found["arrival s"] / found["MiniRocket fit s"],
        "MiniRocket predict / slower predict": found["MiniRocket predict ms"] / slower,
    }


def _scaled(windows: Windows, reference: Windows) -> Array:
    scores = (windows.x - reference.x.mean((0, 1))) / (reference.x.std((0, 1)) + 1e-9)
    return np.ascontiguousarray(scores.transpose(0, 2, 1))
