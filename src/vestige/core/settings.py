"""The one settings model behind `params.yaml` and every option."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, ValidationError

from vestige.core.errors import InputError
from vestige.core.recipes import Conditioning, HypernetworkSettings, Recipe
from vestige.core.record import Record

Problem = Literal["classification", "regression"]


class DataSettings(Record):
    """What a window is. All but `stride` and `max_gap` are final once a batch has arrived."""

    problem: Problem = "classification"
    window: int | None = Field(default=None, ge=1, le=100_000, description="Steps in a window.")
    period: float | None = Field(default=None, gt=0, description="Seconds between two steps.")
    target_unit: str | None = Field(default=None, description="Unit of a derived remaining life.")
    target_cap: float | None = Field(
        default=None, description="Larger targets are lowered to this."
    )
    stride: int | None = Field(default=None, ge=1, description="Steps between two windows' starts.")
    max_gap: float = Field(default=5, ge=1, description="Longest gap in a window, in median steps.")


class ComputeSettings(Record):
    device: Literal["cpu", "cuda"] = Field(default="cpu", description="Where networks are trained.")
    threads: int = Field(default=1, ge=1, le=256, description="The same count gives the same bits.")


class MemorySettings(Record):
    """What the default method keeps of a batch."""

    rank: int = Field(default=48, ge=0, le=256, description="Directions of within-class spread.")
    pairs: int = Field(
        default=600, ge=0, le=20_000, description="Most sensor pairs that get features."
    )
    latent: int = Field(default=16, ge=1, le=256, description="Size of the VAE's latent code.")
    steps: int = Field(default=200, ge=1, le=1_000_000, description="Training steps of the VAE.")


class ReplaySettings(Record):
    samples: int = Field(
        default=8000, ge=1, le=200_000, description="Samples shared out among tasks."
    )
    per_class: int = Field(
        default=8, ge=1, le=1000, description="Fewest samples of a batch's class."
    )
    labeller_share: float = Field(
        default=0.25, ge=0, le=1, description="Weight of the labeller against the generating class."
    )


class SolverSettings(Record):
    conditioning: Conditioning = "graph"
    features: int = Field(default=1500, ge=1, le=50_000, description="Most features that it reads.")
    width: int = Field(default=128, ge=1, le=4096, description="Units in a hidden layer.")
    steps: int = Field(default=200, ge=1, le=1_000_000, description="Training steps.")
    batch: int = Field(default=128, ge=1, le=8192, description="Samples in a step.")
    learning_rate: float = Field(default=3e-3, gt=0, le=1)
    sensor_dropout: float = Field(
        default=0.3, ge=0, le=0.5, description="Mean share of hidden sensors."
    )
    fast_share: float = Field(
        default=0.95, ge=0, le=1, description="Weight of the fast memory against the solver."
    )


USUAL_SOLVER: dict[Problem, SolverSettings] = {
    "classification": SolverSettings(),
    "regression": SolverSettings(
        features=200, width=64, steps=1000, learning_rate=0.007, fast_share=0.5
    ),
}


class GateSettings(Record):
    """When a batch is quarantined, and who makes a version the champion."""

    promotion: Literal["automatic", "manual"] = "automatic"
    chance: float = Field(
        default=0.01, gt=0, le=1, description="Highest p-value against a constant."
    )
    error_rise: float = Field(
        default=10, ge=0, description="Points of error that a past task may gain."
    )
    recall_drop: float = Field(
        default=35, ge=0, description="Points of recall that a class may lose."
    )
    rmse_rise: float = Field(
        default=15,
        ge=0,
        description="RMSE that a past task may gain, in percent of its targets' spread.",
    )


class RetentionSettings(Record):
    days: float = Field(
        default=30, ge=0, le=36_500, description="Deadline of a batch in the inbox."
    )


class TrackingSettings(Record):
    enabled: bool = Field(default=True, description="Mirror the store in MLflow.")
    model_name: str = Field(default="vestige", pattern=r"^[\w.-]{1,100}$")


class Settings(Record):
    method: str = "default"
    seed: int = Field(default=0, ge=0, lt=2**31)
    data: DataSettings = DataSettings()
    compute: ComputeSettings = ComputeSettings()
    memory: MemorySettings = MemorySettings()
    replay: ReplaySettings = ReplaySettings()
    solver: SolverSettings = SolverSettings()
    recipe: Recipe = Recipe()
    hypernetwork: HypernetworkSettings = HypernetworkSettings()
    gate: GateSettings = GateSettings()
    retention: RetentionSettings = RetentionSettings()
    tracking: TrackingSettings = TrackingSettings()

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """These settings with some, nested by section, replaced.

        Another problem starts from its own usual solver.
        """
        try:
            changed = self.model_validate(merge(self.model_dump(), changes))
            if (problem := changed.data.problem) != self.data.problem:
                usual = {"solver": USUAL_SOLVER[problem].model_dump()}
                return self.model_validate(merge(merge(self.model_dump(), usual), changes))
            return changed
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            raise InputError(f"Bad setting. {'; '.join(faults)}.") from None

    def model_shaping(self) -> dict[str, Any]:
        """The sections that, with the memories, decide what a model is."""
        return self.model_dump(exclude={"data", "compute", "gate", "retention", "tracking"})

    def shaping(self, product: Literal["memory", "replay", "model"]) -> dict[str, Any]:
        """The sections that one step's product depends on."""
        later = {"memory": ("replay", "solver"), "replay": ("solver",), "model": ()}[product]
        sections = {**self.model_shaping(), "compute": self.compute.model_dump()}
        return {name: section for name, section in sections.items() if name not in later}


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for name, value in changes.items():
        nested = isinstance(value, Mapping) and isinstance(base.get(name), Mapping)
        if nested and value.get("preset", base[name].get("preset")) != base[name].get("preset"):
            # Another preset starts its section afresh, or the old one's values would hide it.
            nested = "preset" not in base[name]
        merged[name] = merge(base[name], value) if nested else value
    return merged
