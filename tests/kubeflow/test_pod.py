"""What a component says, and notes in the store, when its step fails."""

import pytest

from components.memorize import memorize
from components.validate import validate
from fixtures import arrivals
from fixtures.arrivals import TASKS, UNTRACKED, new_store, statuses
from fixtures.markers import MARKERS, traces, traces_under
from vestige.kubeflow import pod


@pytest.fixture
def vestige(tmp_path, monkeypatch, caplog):
    """A pod takes over its process's logging and garbage collection, so both are put back."""
    caplog.set_level("NOTSET", "vestige")
    monkeypatch.setattr(pod, "collect_garbage_rarely", lambda: None)
    monkeypatch.setenv("VESTIGE_STORE", str(tmp_path))
    return new_store(tmp_path, **UNTRACKED)


@pytest.fixture
def manifest(vestige):
    return validate.python_func("", "{}", vestige.submit(arrivals.marked(1), TASKS[0]).id)


def test_a_crash_that_quotes_a_reading_leaves_it_in_neither_log_nor_state(
    vestige, manifest, tmp_path, monkeypatch, capsys
):
    def crash(*_):
        raise ValueError(f"Cannot handle {MARKERS[0]}")

    monkeypatch.setattr("vestige.steps.memorize.read_windows", crash)
    with pytest.raises(SystemExit, match="`vestige status` says why") as stop:
        memorize.python_func("", "{}", manifest)

    log = "".join(capsys.readouterr()) + str(stop.value)
    assert "in crash" in log
    assert traces(log.encode()) == []
    assert TASKS[0] not in log
    assert "ValueError" in vestige.store.state().batches[0].reason
    assert {path.parent.parent.name for path in traces_under(tmp_path)} == {"inbox"}


def test_settings_that_are_not_json_fail_the_batch_and_keep_its_data(vestige, manifest):
    with pytest.raises(SystemExit):
        memorize.python_func("", "steps=5", manifest)
    assert statuses(vestige) == [("failed", "present")]
    assert "must be JSON" in vestige.store.state().batches[0].reason


def test_an_unknown_batch_or_store_is_named(vestige, tmp_path):
    with pytest.raises(SystemExit, match="has no batch 'absent'"):
        validate.python_func("", "{}", "absent")
    with pytest.raises(SystemExit, match="is not a Vestige store"):
        validate.python_func(str(tmp_path / "absent"), "{}", "absent")
