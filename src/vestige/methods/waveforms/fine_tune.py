"""Fine-tuning: one solver, trained further on each arriving batch alone."""

from vestige.core.windows import Windows
from vestige.methods.waveforms.base import ChainedMethod, Memories
from vestige.models.waveforms.lesson import Lesson
from vestige.models.waveforms.solver import WaveformSolver


class FineTune(ChainedMethod[WaveformSolver]):
    model_type = WaveformSolver

    def advance(
        self, memories: Memories, previous: WaveformSolver | None, windows: Windows
    ) -> WaveformSolver:
        return self.fit_solver(Lesson.pooled([windows]), previous)
