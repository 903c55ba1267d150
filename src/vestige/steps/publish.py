"""Step 6: pass each arrival through the gate, and commit its memory with the new version."""

from vestige.core.errors import InputError
from vestige.core.scores import Evaluation
from vestige.core.settings import Settings
from vestige.scoring.gate import harmful
from vestige.steps.evaluate import evaluated
from vestige.steps.failure import warn_of_failure
from vestige.steps.lineup import Lineup, on_current_lineup
from vestige.steps.manifest import Kept, Manifest
from vestige.steps.validate import validate
from vestige.store.receipts import now
from vestige.store.state import State, Version, present
from vestige.store.store import Store, WithdrawnError


def publish(store: Store, settings: Settings, manifest: Manifest) -> Manifest:
    """Arrivals are judged and committed one at a time, each as a version of its own."""
    if manifest.experiment:
        return manifest
    valid = []
    for arrival in manifest.arrivals:
        try:
            if arrival in manifest.memories or manifest.accept:
                _commit(store, settings, manifest.replace(arrivals=[arrival], rebuild=False))
            valid.append(arrival)
        except InputError as error:
            batch = store.state().batch(arrival)
            if batch.status != "failed" or len(manifest.arrivals) == 1:
                raise
            warn_of_failure(batch, error)
    result = _commit(store, settings, manifest.replace(arrivals=()))
    if len(manifest.arrivals) == 1:
        batch = store.state().batch(manifest.arrivals[0])
        if batch.status in {"forgotten", "expired"}:
            raise WithdrawnError(f"Batch {batch.id} was {batch.status} before it was learned.")
    return result.replace(arrivals=valid)


@on_current_lineup
def _commit(lineup: Lineup) -> Manifest:
    # Batches may have been learned since this one was validated, and it must agree with those too.
    validate(lineup.store, lineup.settings, lineup.manifest)
    store, manifest = lineup.store, evaluated(lineup)
    objection = _objection(lineup, manifest)

    def committed(state: State) -> State:
        if Lineup(store, state, lineup.settings, manifest).digest != lineup.digest:
            raise WithdrawnError("Another run came first.")  # the step starts again
        if objection is not None:
            return _quarantined(state, manifest.arrivals[0], objection)
        is_overtaken = manifest.replaces not in (None, state.champion)
        return (
            state if lineup.is_settled or is_overtaken else _with_version(state, lineup, manifest)
        )

    versions = [v for v in store.change(committed).live_versions if v.model == manifest.model]
    return manifest.replace(version=versions[-1].number if versions else None)


def _objection(lineup: Lineup, manifest: Manifest) -> Kept | None:
    """The arrival's memory with the reason to keep it out, if there is one."""
    kept = next((manifest.memories.get(arrival) for arrival in manifest.arrivals), None)
    if kept is None or manifest.accept:
        return None
    if kept.objection is not None:
        return kept
    if not lineup.new or lineup.base is None:
        return None
    before, after = (
        lineup.store.read_record(Evaluation, present(ref))
        for ref in (lineup.base.evaluation, manifest.evaluation)
    )
    past = {batch.id: (batch.task, batch.windows) for batch in lineup.members}
    harm = harmful(before, after, past, lineup.settings.gate)
    return None if harm is None else kept.replace(objection=harm)


def _quarantined(state: State, batch: str, kept: Kept) -> State:
    if not state.batch(batch).is_open:
        return state
    return state.changing(
        batch, status="quarantined", memory=kept.memory, summary=kept.summary, reason=kept.objection
    )


def _with_version(state: State, lineup: Lineup, manifest: Manifest) -> State:
    for batch in lineup.new:
        refs = {"memory": batch.memory, "summary": batch.summary}
        state = state.changing(batch.id, status="learned", reason=None, **refs)
    if not lineup.new and state.head is not None and state.head.model == manifest.model:
        return state if manifest.replaces is None else state.replace(champion=state.head.number)
    version = Version(
        number=len(state.versions) + 1,
        created=now(),
        batches=lineup.ids,
        arrivals=[batch.id for batch in lineup.new],
        model=manifest.model,
        evaluation=manifest.evaluation,
        settings=lineup.settings.model_shaping(),
    )
    state = state.with_version(version)
    if manifest.only is None:
        # Later arrivals go on with the settings of the latest model.
        state = state.replace(settings=state.settings.changed(version.settings))
    is_automatic = manifest.promote and lineup.settings.gate.promotion == "automatic"
    if is_automatic or manifest.replaces is not None:
        state = state.replace(champion=version.number)
    return state
