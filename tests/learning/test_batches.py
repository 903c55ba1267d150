"""Awkward batches that must be learned, and those that must be stopped."""

import numpy as np
import pytest

from fixtures.stores import champion_scores, copy_of, files_of, new_store, rows, store_of, task
from vestige.api import Vestige
from vestige.core.errors import InputError
from vestige.core.rounding import rounded_outwards


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    return store_of(tmp_path_factory.mktemp("batches"), "a")


def one_class(arrays):
    return rows(arrays, arrays["y"] == "healthy")


def class_of_one_window(arrays):
    return rows(arrays, (arrays["y"] != arrays["y"][1]) | (np.arange(len(arrays["y"])) == 1))


def constant_sensor(arrays):
    arrays["x"][:, :, 0] = arrays["x"][0, 0, 0]
    return arrays


def missing_readings(arrays):
    arrays["x"][np.random.default_rng(0).random(arrays["x"].shape) < 0.02] = np.nan
    arrays["x"][:3, :, 1] = np.nan
    return arrays


def one_machine(arrays):
    return {**arrays, "groups": np.full(len(arrays["y"]), "only")}


def windows_a_class(count):
    return lambda arrays: rows(arrays, slice(5 * count))


AWKWARD = {
    "one class": one_class,
    "a class of one window": class_of_one_window,
    "a constant sensor": constant_sensor,
    "missing readings": missing_readings,
    "one machine": one_machine,
    "one window": lambda arrays: rows(arrays, slice(1)),
    **{f"{count} windows a class": windows_a_class(count) for count in (1, 2, 3, 4, 5)},
}


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize("kind", AWKWARD)
def test_an_awkward_batch_is_learned(learned, tmp_path, kind, is_first):
    vestige = new_store(tmp_path) if is_first else copy_of(learned, tmp_path / "copy")
    arrays = AWKWARD[kind](task(2))
    arrival = vestige.learn(arrays, "awkward")
    assert (arrival.batch.status, arrival.champion) == ("learned", 1 if is_first else 2)
    answers = vestige.predict(arrays, "awkward").filter(like="probability:")
    assert {f"probability:{label}" for label in arrays["y"]} <= set(answers)
    assert np.isfinite(answers.to_numpy()).all()
    assert np.isfinite(champion_scores(vestige)).all()


@pytest.mark.parametrize("windows", [1, 5, 100])
@pytest.mark.parametrize("is_constant", [True, False])
def test_an_awkward_target_is_learned(tmp_path, windows, is_constant):
    vestige = new_store(tmp_path, "regression")
    arrays = missing_readings(task(1, 100, problem="regression"))
    arrays = rows(
        {**arrays, "y": np.full(100, 7.0)} if is_constant else arrays, slice(-windows, None)
    )
    assert vestige.learn(arrays, "a").batch.status == "learned"
    answers = vestige.predict(task(1, 10, part=1, problem="regression"))
    assert np.isfinite(answers[["prediction", "low", "high"]].to_numpy()).all()
    low, high = rounded_outwards(arrays["y"].min(), arrays["y"].max())
    assert answers["prediction"].between(low, high).all()


def test_too_little_data_is_not_scored(tmp_path):
    assert new_store(tmp_path).learn(task(1, 10), "a").batch.real is None


def test_a_failure_that_is_a_hundredth_of_a_batch_survives(tmp_path):
    vestige, arrays = new_store(tmp_path), task(1, 2000)
    failure = arrays["y"][1]
    rare = (arrays["y"] == failure) & (np.arange(2000) % 500 == 1)
    batch = rows(arrays, (arrays["y"] == "healthy") | rare)
    assert np.mean(batch["y"] == failure) < 0.01
    vestige.learn(batch, "a")
    other = task(2)
    vestige.learn(rows(other, other["y"] != failure), "b")
    recall = vestige.evaluate(task(1, 250, part=1), "a").recall
    assert recall[failure] > 60
    assert recall["healthy"] > 80


@pytest.mark.parametrize("problem", ["classification", "regression"])
def test_later_tasks_improve_the_first(tmp_path, problem):
    vestige, errors = new_store(tmp_path, problem), []
    site = {"problem": problem, "sensor_share": 0.6, "pool": 5, "faults": 5}
    for number in range(1, 7):
        vestige.learn(task(number, 40, **site), f"task {number}")
        errors.append(vestige.evaluate(task(1, 400, part=1, **site), "task 1").value)
    assert errors[-1] < errors[0]


def test_intervals_cover_about_nine_targets_in_ten(tmp_path):
    settings, scores = {"tracking": {"enabled": False}, "solver": {"steps": 100}}, []
    for number in range(1, 5):  # one site's few machines decide its coverage by luck
        vestige = Vestige.init(tmp_path / str(number), "regression", settings)
        vestige.learn(task(number, 200, problem="regression"), "a")
        scores.append(vestige.evaluate(task(number, 400, part=1, problem="regression"), "a"))
    assert 85 < np.mean([score.coverage for score in scores]) < 97
    assert all(score.value < score.spread / 3 for score in scores)


def test_a_sensor_in_another_unit_stops_the_batch_until_it_is_allowed(learned, tmp_path):
    vestige, arrays = copy_of(learned, tmp_path / "copy"), task(1, part=1)
    arrays["x"][:, :, 2] *= 1000
    before = files_of(vestige.store.address)
    with pytest.raises(InputError, match=f"{arrays['sensors'][2]}.* far outside"):
        vestige.learn(arrays, "b")
    assert files_of(vestige.store.address) == before
    batch = vestige.submit(arrays, "b", allow=["range"])
    assert batch.allowed == ("range",)
    assert "far outside" in batch.validation.accepted[0]


def test_readings_far_outside_the_known_range_are_flagged_in_predictions(learned):
    arrays = task(1, 4, part=1)
    arrays["x"][0, :, 2] *= 1000
    assert learned.predict(arrays)["note"].str.contains("far outside").tolist() == [1, 0, 0, 0]
