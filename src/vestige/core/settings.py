"""The one settings model behind `params.yaml` and every option."""

from typing import Literal

from pydantic import Field

from vestige.core.record import Record

Problem = Literal["classification", "regression"]


class DataSettings(Record):
    """What a window is. All but `stride` and `max_gap` are final once a batch has arrived."""

    problem: Problem = "classification"
    window: int | None = Field(None, ge=1, le=100_000, description="Steps in a window.")
    period: float | None = Field(None, gt=0, description="Seconds between two steps.")
    target_unit: str | None = Field(None, description="Unit of a derived remaining life.")
    target_cap: float | None = Field(None, description="Larger targets are lowered to this.")
    stride: int | None = Field(None, ge=1, description="Steps between two windows' starts.")
    max_gap: float = Field(5, ge=1, description="Longest gap in a window, in median steps.")
