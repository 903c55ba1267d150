"""What a step may say outside the store, when KFP or DVC runs it as a process of its own.

A forget reaches neither's records. So they get IDs, digests and means, and nothing about a task.
"""

import traceback
from statistics import fmean

from vestige.core.scores import Evaluation, Summary
from vestige.core.settings import Settings
from vestige.scoring.gate import uninformative
from vestige.steps.manifest import Kept, Manifest
from vestige.store.state import Ref, State
from vestige.store.store import Store


def hand_over(manifest: Manifest) -> str:
    """The manifest as JSON, without the gate's objections, which describe a batch."""
    memories = {batch: kept.replace(objection=None) for batch, kept in manifest.memories.items()}
    return manifest.replace(memories=memories).model_dump_json(exclude_defaults=True)


def take_over(store: Store, settings: Settings, text: str) -> Manifest:
    """A manifest that was handed over, with the objections to its open batches made again."""
    manifest = Manifest.model_validate_json(text)

    def judged(kept: Kept) -> Kept:
        summary = store.read_record(Summary, kept.summary)
        return kept.replace(objection=uninformative(summary, settings.gate))

    def restored(state: State) -> Manifest:
        still_open = {b: kept for b, kept in manifest.memories.items() if state.batch(b).is_open}
        judgements = {batch: judged(kept) for batch, kept in still_open.items()}
        return manifest.replace(memories=manifest.memories | judgements)

    return store.consistently(restored)


def mean_scores(store: Store, evaluation: Ref | None) -> dict[str, float]:
    """A model's number of tasks, and its `estimated_error` or `estimated_rmse` over them."""
    scores = [*store.read_record(Evaluation, evaluation).tasks.values()] if evaluation else []
    if not scores:
        return {"tasks": 0}
    mean = round(fmean(score.value for score in scores), 4)
    return {"tasks": len(scores), f"estimated_{scores[0].metric}": mean}


def where_it_arose(error: Exception) -> str:
    """A traceback without the error's message, which may quote a reading."""
    return "".join(traceback.format_tb(error.__traceback__))
