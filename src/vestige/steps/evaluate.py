"""Step 5: the model's estimated score on every task so far."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from vestige.core.prediction import Prediction
from vestige.core.scores import Evaluation, Score
from vestige.core.windows import Array
from vestige.models.runtime import reproducible
from vestige.scoring.metrics import score
from vestige.steps.lineup import Lineup, on_current_lineup
from vestige.steps.manifest import Manifest
from vestige.steps.solve import solved
from vestige.store.state import Batch
from vestige.store.store import record_bytes

Rehearsal = tuple[Array, Prediction]


@on_current_lineup
def evaluate(lineup: Lineup) -> Manifest:
    return evaluated(lineup)


def evaluated(lineup: Lineup) -> Manifest:
    manifest, base = solved(lineup), lineup.base
    if lineup.is_settled or (base is not None and base.model == manifest.model):
        return manifest.replace(evaluation=base and base.evaluation)
    previous = base.model if base and lineup.new else None

    def make() -> bytes:
        now = _rehearse(lineup, lineup.model_at(manifest.model), lineup.members)
        before = _rehearse(lineup, lineup.model_at(previous), lineup.new) if previous else []
        batches = {batch.id: score(*rehearsal, "estimated") for batch, rehearsal in now}
        return record_bytes(
            Evaluation(tasks=_by_task(now), batches=batches, before=_by_task(before))
        )

    inputs = manifest.model, previous, [batch.id for batch in lineup.new]
    return manifest.replace(evaluation=lineup.derive("evaluation.json", inputs, make))


def _rehearse(
    lineup: Lineup, model: Any, batches: Sequence[Batch]
) -> list[tuple[Batch, Rehearsal]]:
    memories, found = dict(zip(lineup.ids, lineup.memories, strict=True)), []
    for batch in batches:
        # Every version meets the same samples, and they are not the ones that it was trained on.
        with reproducible(int(batch.id[:12], 16), lineup.settings.compute):
            if (rehearsal := lineup.method.rehearse(model, memories[batch.id].memory)) is not None:
                found.append((batch, rehearsal))
    return found


def _by_task(rehearsals: Sequence[tuple[Batch, Rehearsal]]) -> dict[str, Score]:
    tasks: dict[str, list[Rehearsal]] = defaultdict(list)
    for batch, rehearsal in rehearsals:
        tasks[batch.task].append(rehearsal)
    scores = {}
    for task, parts in sorted(tasks.items()):
        truth = np.concatenate([truth for truth, _ in parts])
        values = np.concatenate([prediction.values for _, prediction in parts])
        scores[task] = score(truth, Prediction(values), "estimated")
    return scores
