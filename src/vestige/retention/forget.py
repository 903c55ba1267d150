"""Erases a task, or one batch, from memories, models and MLflow."""

from collections.abc import Collection

from vestige.core.errors import InputError, StoreError
from vestige.core.reading import Reading
from vestige.core.record import Record
from vestige.core.settings import Settings
from vestige.methods.registry import method_of
from vestige.retention.leftovers import purge_withdrawn, withdrawn_folders
from vestige.steps.lineup import cannot_rebuild
from vestige.steps.manifest import Manifest
from vestige.steps.publish import publish
from vestige.store.inbox import finish_deletion
from vestige.store.receipts import Deletion, now
from vestige.store.state import Batch, State, Version
from vestige.store.store import STATE, Store
from vestige.tracking import erasure

CHECK = (
    "The store was listed again, with old versions and unfinished uploads, and so was each "
    "MLflow server that it had written to: nothing was left."
)


class Forgetting(Record):
    """What a forget takes away."""

    task: str
    batches: tuple[str, ...]
    versions: tuple[int, ...]


def plan(state: State, task: str, batch: str | None) -> Forgetting:
    """Raises if the forget would be refused."""
    batches = [each for each in state.batches_of(task) if batch in (None, each.id)]
    if not batches:
        what = f"task {task!r}" if batch is None else f"batch {batch!r} of task {task!r}"
        raise InputError(f"The store has no {what}. `vestige status` lists them.")
    if held := [each for each in batches if each.hold is not None]:
        raise InputError(
            f"Batch {held[0].id} is under a legal hold: {held[0].hold}. Lift that first, with "
            f"`vestige hold {held[0].id} --release`."
        )
    if any(each.status == "learned" for each in batches) and method_of(state.settings).chained:
        raise InputError(f"{cannot_rebuild(state.settings)} Only deleting the store erases it.")
    ids = [each.id for each in batches]
    return Forgetting(task=task, batches=ids, versions=[v.number for v in _resting_on(state, ids)])


def forget(store: Store, settings: Settings, task: str, batch: str | None) -> Forgetting:
    """Each stage can be repeated, so running this again completes an interrupted forget."""
    plans = []

    def marked(state: State) -> State:
        plans.append(plan(state, task, batch))
        for each in map(state.batch, plans[-1].batches):
            raw = "deleting" if each.raw == "present" else each.raw
            state = state.changing(each.id, status="forgotten", raw=raw)
        names = {*state.forgotten_tasks, task} if batch is None else state.forgotten_tasks
        return state.replace(forgotten_tasks=sorted(names))

    state = store.change(marked)
    gone = [each.id for each in state.with_status("forgotten") if not state.is_erased(each.id)]
    for each in {*gone, *plans[-1].batches}:
        finish_deletion(store, each)
    _publish_the_rest(store, settings, gone)
    store.change(lambda state: _scrubbed(state, gone))
    purge_withdrawn(store)
    store.blobs.drop_history(STATE)
    erasure.erase(store)
    if left := [*withdrawn_folders(store, store.state()), *erasure.leftovers(store)]:
        raise StoreError(f"The task is not wholly erased yet: {left[0]}. Run this command again.")
    store.change(lambda state: _receipted(state, gone))
    return plans[-1]


def _resting_on(state: State, batches: Collection[str]) -> list[Version]:
    return [version for version in state.live_versions if {*batches} & {*version.batches}]


def _publish_the_rest(store: Store, settings: Settings, gone: Collection[str]) -> None:
    """The champion is replaced at once, by a model that adds nothing a reviewer has not seen."""
    state = store.state()
    doomed = {version.number for version in _resting_on(state, gone)}
    if state.champion in doomed:
        champion = state.champion_version
        orders = Manifest(rebuild=True, only=champion.batches, replaces=champion.number)
        publish(store, settings.changed(champion.settings), orders)
    state = store.state()
    learned = {batch.id for batch in state.with_status("learned")}
    if doomed and (state.head is None or learned != {*state.head.batches}):
        publish(store, settings, Manifest(rebuild=True, promote=False))


def _scrubbed(state: State, gone: Collection[str]) -> State:
    """The state without anything that was derived from the batches."""
    for version in _resting_on(state, gone):
        state = state.with_version(Version(number=version.number, created=version.created))
        if state.champion == version.number:
            state = state.replace(champion=None)
    names = {repr(state.batch(batch).task) for batch in gone}
    for batch in state.batches:
        if batch.id in gone:
            state = state.with_batch(_bare(batch))
        elif batch.reason and any(name in batch.reason for name in names):
            state = state.changing(batch.id, reason="it made a task worse that is now forgotten")
    return state


def _bare(batch: Batch) -> Batch:
    derived = ("validation", "memory", "summary", "reason", "source", "native_period", "run")
    return batch.replace(reading=Reading(), allowed=(), originals=(), **dict.fromkeys(derived))


def _receipted(state: State, gone: Collection[str]) -> State:
    for batch in map(state.batch, gone):
        if not state.is_erased(batch.id):
            deletion = Deletion(
                task=batch.task,
                batch=batch.id,
                reason="erased",
                time=now(),
                deleted=("its memory and scores", "every model version that was trained on it"),
                check=CHECK,
                remains=("its receipts, with the task's name and the batch's size and digest",),
            )
            state = state.with_receipt(deletion)
    return state
