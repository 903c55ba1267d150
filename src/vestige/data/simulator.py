"""A simulated fleet of pumps, for the demo, the tests and the benchmarks.

A sensor responds to each fault in the same way on every site. Sites differ in their sensors,
their faults, their speed and their calibration.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from vestige.core.settings import Problem
from vestige.core.windows import Array

SENSORS = (
    "acoustic",
    "bearing_temp",
    "current",
    "flow",
    "pressure",
    "torque",
    "vibration_x",
    "vibration_y",
    "vibration_z",
    "winding_temp",
)
STATES = ("healthy", "bearing wear", "cavitation", "imbalance", "looseness", "misalignment")
HARMONICS = np.array([0.5, 1, 2, 3.6])  # in turns of the shaft
WINDOW = 64
LONGEST_LIFE = 100.0
MACHINES = 8


@dataclass(frozen=True)
class Site:
    """One customer of the simulated fleet.

    Attributes:
        pool: The number of sensors in the whole fleet.
        severity: How far a fault has come. Under 1, faults are harder to tell apart.
    """

    number: int
    problem: Problem = "classification"
    seed: int = 0
    pool: int = len(SENSORS)
    sensor_share: float = 0.6
    faults: int = 4
    severity: float = 1.0

    @property
    def name(self) -> str:
        return f"site-{self.number}"

    def arrays(self, windows: int = 240, part: int = 0, steps: int = WINDOW) -> dict[str, Array]:
        """`x`, `sensors`, `y` and `groups`. Each `part` comes from other machines of the site."""
        site = np.random.default_rng([self.seed, self.number])
        sensors = np.sort(site.permutation(self.pool)[: round(self.sensor_share * self.pool)])
        known = np.append(0, 1 + site.permutation(len(STATES) - 1)[: self.faults])
        speed, gains = site.uniform(0.07, 0.09), site.lognormal(0, 0.06, len(sensors))
        random = np.random.default_rng([self.seed, self.number, part + 1])
        machine = np.arange(windows) * MACHINES // windows
        if self.problem == "classification":
            states = known[np.arange(windows) % len(known)]
            severity, y = (
                self.severity * random.uniform(0.5, 1.2, windows),
                np.array(STATES)[states],
            )
        else:
            states, y = np.ones(windows, int), random.uniform(0, LONGEST_LIFE, windows)
            severity = 3 * (1 - y / LONGEST_LIFE) ** 1.5
        levels, traits = _responses(sensors)
        traits = traits[0] + severity[:, None, None] * (traits[states] - traits[0])
        traits += random.normal(0, 0.12, (MACHINES, *traits.shape[1:]))[machine]
        x = levels + gains * _waveforms(
            traits, speed * random.lognormal(0, 0.04, windows), steps, random
        )
        names = [SENSORS[i] if i < len(SENSORS) else f"probe_{i:03}" for i in sensors]
        groups = np.char.add(f"pump-{part}-", machine.astype(str))
        return {"x": x.astype(np.float32), "sensors": np.array(names), "y": y, "groups": groups}

    def table(self, windows: int = 240, part: int = 0) -> pd.DataFrame:
        """The same as a logger's table, in which each window is a short recording."""
        arrays = self.arrays(windows, part)
        table = pd.DataFrame(arrays["x"].reshape(windows * WINDOW, -1), columns=arrays["sensors"])
        table.insert(
            0, "series", np.char.add("run-", np.arange(windows).astype(str)).repeat(WINDOW)
        )
        return table.assign(label=arrays["y"].repeat(WINDOW))


def early_faults(tasks: int) -> list[Site]:
    """The fleet of the demo, whose faults are faint enough for there to be errors."""
    return [Site(number, severity=0.6) for number in range(1, tasks + 1)]


def _responses(sensors: Array) -> tuple[Array, Array]:
    """Each sensor's level, and (states, sensors, traits): a shift, a log noise, log amplitudes."""
    randoms = [np.random.default_rng([7, sensor]) for sensor in sensors]
    levels = np.array([random.uniform(0, 60) for random in randoms])
    shape = len(STATES), 2 + len(HARMONICS)
    changes = [r.normal(0, 0.55, shape) * (r.random(shape) < 0.4) for r in randoms]
    return levels, np.stack(changes, 1)


def _waveforms(traits: Array, speeds: Array, steps: int, random: np.random.Generator) -> Array:
    """(windows, steps, sensors)."""
    turns = speeds[:, None, None] * np.arange(steps)[:, None] * HARMONICS
    angles = 2 * np.pi * (turns + random.random((len(speeds), 1, len(HARMONICS))))
    tones = np.sin(angles) @ np.exp(traits[..., 2:] - 0.5).transpose(0, 2, 1)
    noise = np.exp(traits[:, None, :, 1]) * random.standard_normal(tones.shape)
    return np.asarray(traits[:, None, :, 0] + tones + noise)
