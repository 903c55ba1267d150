"""Step 4: the model of all the memories."""

from vestige.core.card import ModelCard, TaskCard
from vestige.core.errors import InputError
from vestige.core.profile import Profile
from vestige.core.scores import Summary
from vestige.core.settings import Settings
from vestige.models.regimes import normalise
from vestige.predictor import Predictor
from vestige.steps.failure import mark_failed
from vestige.steps.lineup import Lineup, on_current_lineup
from vestige.steps.manifest import Manifest
from vestige.steps.replay import replay_of
from vestige.store.inbox import read_windows
from vestige.store.settling import settled_shape
from vestige.store.state import Batch, present


@on_current_lineup
def solve(lineup: Lineup) -> Manifest:
    return solved(lineup)


def solved(lineup: Lineup) -> Manifest:
    """The manifest with its replay and model. Those of an earlier lineup are made again."""
    base = lineup.base.model if lineup.base else None
    if lineup.is_settled:
        return lineup.manifest.replace(replay=None, model=base)
    method, replay = lineup.method, replay_of(lineup)
    previous = base if method.chained or replay is None else None
    settings = _served_settings(lineup)
    readings = {batch.task: batch.reading for batch in _in_arrival_order(lineup)}

    def make() -> bytes:
        profiles: dict[str, list[Profile]] = {task: [] for task in readings}
        for batch in lineup.members:
            profiles[batch.task].append(_profile(lineup, batch))
        tasks = {
            task: TaskCard(reading=readings[task], profiles=profiles[task]) for task in readings
        }
        windows = None
        if method.chained:
            arriving = lineup.new[0]
            windows = normalise(read_windows(lineup.store, arriving), [_profile(lineup, arriving)])
        if replay is None:
            model = method.update(lineup.memories, lineup.model_at(previous), windows)
        else:
            samples = lineup.store.read_bundle(replay)
            model = method.solve(lineup.memories, samples, lineup.model_at(previous), windows)
        return Predictor(model, ModelCard(settings=settings, tasks=tasks)).to_bytes()

    try:
        model = lineup.derive("model.safetensors", (replay, previous, settings, readings), make)
    except InputError as error:
        if method.chained and not lineup.manifest.experiment:  # or it would block those behind it
            mark_failed(lineup.store, lineup.new[0].id, str(error))
        raise
    return lineup.manifest.replace(replay=replay, model=model)


def _served_settings(lineup: Lineup) -> Settings:
    """Only what shapes the model or its input, so that a new deadline makes no new model."""
    settings = lineup.settings
    shape = settled_shape(lineup.state, settings.data).replace(stride=None)
    return Settings(**settings.shaping("model"), data=shape)


def _in_arrival_order(lineup: Lineup) -> list[Batch]:
    ids = set(lineup.ids)
    return [batch for batch in lineup.state.batches if batch.id in ids]


def _profile(lineup: Lineup, batch: Batch) -> Profile:
    return lineup.store.read_record(Summary, present(batch.summary)).profile
