"""The papers' methods through the steps of an arrival, as a user runs them."""

import numpy as np
import pytest

from papers.toys import CLASSES, tiny, toy
from vestige.api import Vestige
from vestige.methods.registry import METHODS

PAPER_METHODS = [name for name, where in METHODS.items() if ".waveforms." in where]


def store(folder, method, problem):
    settings = tiny(method, replayed_classes="all", offsets=0.1).changed(
        {"tracking": {"enabled": False}, "data": {"problem": problem}}
    )
    return Vestige.init(folder / "store", problem, settings.model_dump())


def delivery(windows):
    return {"x": windows.x, "sensors": np.array(windows.sensors), "y": windows.truth}


@pytest.mark.parametrize("problem", ["classification", "regression"])
@pytest.mark.parametrize("method", PAPER_METHODS)
def test_sensors_and_classes_grow(tmp_path, method, problem):
    vestige = store(tmp_path, method, problem)
    classes = (CLASSES[:3], CLASSES) if problem == "classification" else ((), ())
    for seed, (task, sensors) in enumerate({"north": "bcd", "south": "abce"}.items()):
        arrival = vestige.learn(delivery(toy(sensors, classes[seed], seed=seed)), task)
        if arrival.batch.status == "quarantined":  # a baseline may well forget
            arrival = vestige.accept(arrival.batch.id)
        assert (arrival.batch.status, arrival.version) == ("learned", seed + 1)
    score = vestige.evaluate(delivery(toy("abce", classes[1], seed=5)), "south")
    assert score.value < 12  # a constant gets 75% wrong, or has an RMSE of 29
    assert len(vestige.predict(delivery(toy("ad", classes[1], count=5)))) == 5
    assert vestige.verify() == []


def test_update_teaches_the_dual_memory_a_new_class(tmp_path):
    vestige = store(tmp_path, "dual-memory", "classification")
    vestige.learn(delivery(toy("abcd")), "north")
    arrival = vestige.update(delivery(toy("abcd", ("fall",), count=10)), "north")
    assert (arrival.version, len(arrival.receipts)) == (2, 1)
    assert len(vestige.predictor()[1].model.networks) == 1
    assert vestige.evaluate(delivery(toy("abcd", CLASSES, seed=5)), "north").value < 10


@pytest.mark.parametrize("count", [1, 3, 6])
@pytest.mark.parametrize("method", ["generative-replay", "dual-memory"])
def test_a_few_windows_with_gaps_and_a_flat_sensor_pass_the_audit(tmp_path, method, count):
    vestige, few = store(tmp_path, method, "classification"), toy("abc", ("idle",), count)
    few.x[:, 2, 0], few.x[..., 1] = np.nan, 7
    assert vestige.learn(delivery(few), "north").batch.status == "learned"
    assert set(vestige.predict(delivery(few))["prediction"]) == {"idle"}
