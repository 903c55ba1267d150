"""The default method. Its model depends on nothing but its memories, settings and seed."""

from collections.abc import Sequence
from statistics import geometric_mean

from vestige.core.bundle import Bundle
from vestige.core.prediction import Prediction
from vestige.core.windows import Array, Windows
from vestige.methods.contract import Method, Remembered, Trial
from vestige.methods.default.memory import FeatureMemory
from vestige.methods.default.model import FeatureModel
from vestige.methods.default.replay import Replay, draw_replay
from vestige.methods.default.shared_solver import SharedSolver
from vestige.models.fast_memory import FastMemory
from vestige.models.packing import pack, unpack
from vestige.models.pooling import pool

Memories = Sequence[Remembered[FeatureMemory]]
REHEARSED = 200
REHEARSED_PER_CLASS = 12


class DefaultMethod(Method[FeatureMemory, FeatureModel]):
    memory_type = FeatureMemory
    model_type = FeatureModel

    def memorize(
        self, windows: Windows, trial: Trial[FeatureMemory] | None = None
    ) -> FeatureMemory:
        if trial is None:
            return FeatureMemory.fit(windows, self.settings)
        caution = trial.memory.fitted_caution(trial.held_out)
        return FeatureMemory.fit(windows, self.settings, caution)

    def replay(self, memories: Memories) -> Bundle:
        return pack(draw_replay(memories, self.settings.replay))

    def solve(
        self,
        memories: Memories,
        replay: Bundle,
        previous: FeatureModel | None,
        windows: Windows | None,
    ) -> FeatureModel:
        fast = _fast_memory(memories)
        solver = SharedSolver.untrained(fast, self.settings.solver).trained(
            [each.memory.statistics for each in memories],
            unpack(Replay, replay),
            self.settings.compute.device,
        )
        return FeatureModel(fast, solver)

    def update(
        self, memories: Memories, previous: FeatureModel, windows: Windows | None
    ) -> FeatureModel:
        return FeatureModel(_fast_memory(memories), previous.solver)

    def rehearse(
        self, model: FeatureModel, memory: FeatureMemory
    ) -> tuple[Array, Prediction] | None:
        layout = memory.statistics.layout
        if set(layout.sensors).isdisjoint(model.fast.layout.sensors):
            return None
        labels = memory.draw_labels(REHEARSED, REHEARSED_PER_CLASS)
        probabilities = model.probabilities(layout, model.fast.head(layout), memory.sample(labels))
        truth = memory.statistics.outcomes.values[labels.numpy()]
        return truth, model.fast.outcomes.decode(probabilities)


def _fast_memory(memories: Memories) -> FastMemory:
    # Each batch's caution was fitted to its own statistics, and the pooled ones are surer.
    sureness = min(len(memories) ** 0.4, 2)
    caution = geometric_mean([each.memory.caution for each in memories]) / sureness
    return pool([(each.task, each.memory.statistics) for each in memories], caution)
