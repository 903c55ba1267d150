"""The peer: aeon's MiniRocket, on z-scores, with zeros for an absent sensor."""

from collections.abc import Sequence

import numpy as np
from aeon.classification.convolution_based import MiniRocketClassifier
from aeon.regression.convolution_based import MiniRocketRegressor

from benchmarks.streams import problem_of
from vestige.core.windows import Array, Windows


class Rocket:
    def __init__(self, tasks: Sequence[Windows]) -> None:
        self._scales = {}
        for name in sorted({sensor for task in tasks for sensor in task.sensors}):
            own = np.concatenate([task.keep({name}).x.ravel() for task in tasks])
            self._scales[name] = own.mean(), own.std() or 1
        is_numeric = problem_of(tasks[0]) == "regression"
        self._model = (MiniRocketRegressor if is_numeric else MiniRocketClassifier)(random_state=0)
        x = np.concatenate([self._channels(task) for task in tasks])
        self._model.fit(x, np.concatenate([task.truth for task in tasks]))

    def predict(self, windows: Windows) -> Array:
        return np.asarray(self._model.predict(self._channels(windows)))

    def _channels(self, windows: Windows) -> Array:
        channels = np.zeros((len(windows), len(self._scales), windows.steps), np.float32)
        for place, (name, (mean, spread)) in enumerate(self._scales.items()):
            if name in windows.sensors:
                channels[:, place] = (windows.x[..., windows.sensors.index(name)] - mean) / spread
        return channels
