"""Step 3: samples from every memory, each pseudo-labelled by its own labeller."""

from vestige.steps.lineup import Lineup, on_current_lineup
from vestige.steps.manifest import Manifest
from vestige.store.state import Ref


@on_current_lineup
def replay(lineup: Lineup) -> Manifest:
    return lineup.manifest.replace(replay=replay_of(lineup))


def replay_of(lineup: Lineup) -> Ref | None:
    if lineup.is_settled or lineup.is_update:
        return None
    return lineup.derive(
        "replay.safetensors",
        lineup.settings.shaping("replay"),
        lambda: lineup.method.replay(lineup.memories).to_bytes(),
    )
