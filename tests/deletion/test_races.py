"""`forget` and `sweep`, run while other work is paused before each of its writes in turn."""

from contextlib import suppress

import numpy as np

from fixtures.pausing import pause
from fixtures.stores import champion_scores, copy_of, named, store_of
from vestige.api import Vestige
from vestige.core.errors import VestigeError


def raced(start, tmp_path, work, meanwhile, settings=None):
    """For each write of `work`, the store after `meanwhile` ran just before that write."""

    def run(name, at):
        other = copy_of(start, tmp_path / name)
        vestige = Vestige(other.store.address, settings)
        blobs = pause(vestige, at, lambda: meanwhile(other))
        with suppress(*[VestigeError] * (at is not None)):
            work(vestige)
        return other, blobs.writes

    writes = run("counted", None)[1]
    assert writes > 5
    for at in range(writes):
        yield run(str(at), at)[0]


def reasons(vestige, task):
    return [r.deletion.reason for r in vestige.store.state().receipts if r.deletion.task == task]


def assert_without_b(vestige, scores):
    assert vestige.verify() == []
    assert vestige.store.blobs.remnants("inbox/") == []
    assert len(vestige.store.folders("memories/")) == 2
    np.testing.assert_array_equal(champion_scores(vestige), scores)


def test_a_task_that_is_forgotten_during_its_arrival_stays_forgotten(ca, tmp_path, without_b):
    start = copy_of(ca, tmp_path / "start")
    start.submit(named("b"), "b")
    races = raced(start, tmp_path, lambda v: v.learn(named("b"), "b"), lambda v: v.forget("b"))
    for vestige in races:
        assert_without_b(vestige, without_b)
        assert reasons(vestige, "b") in (["forgotten", "erased"], ["learned", "erased"])


def test_another_tasks_arrival_does_not_bring_a_forgotten_one_back(tmp_path, without_b):
    start = store_of(tmp_path / "start", "a", "b")
    races = raced(start, tmp_path, lambda v: v.learn(named("c"), "c"), lambda v: v.forget("b"))
    for vestige in races:
        assert_without_b(vestige, without_b)
        assert reasons(vestige, "c") == ["learned"]


def test_a_rebuild_does_not_bring_a_forgotten_task_back(abc, tmp_path):
    changed = {"replay": {"samples": 200}}
    expected = champion_scores(store_of(tmp_path / "clean", "a", "c", **changed))
    for vestige in raced(abc, tmp_path, Vestige.rebuild, lambda v: v.forget("b"), changed):
        assert_without_b(vestige, expected)


def test_an_arrival_during_a_forget_is_kept(tmp_path, without_b):
    start = store_of(tmp_path / "start", "b", "a")
    races = raced(start, tmp_path, lambda v: v.forget("b"), lambda v: v.learn(named("c"), "c"))
    for vestige in races:
        assert_without_b(vestige, without_b)


def test_a_sweep_during_an_arrival_writes_a_true_receipt(ca, abc, tmp_path, without_b):
    overdue, outcomes = {"retention": {"days": 0}}, set()
    for vestige in raced(ca, tmp_path, lambda v: v.learn(named("b"), "b"), Vestige.sweep, overdue):
        (batch,) = vestige.store.state().batches_of("b")
        outcomes.add(batch.status)
        if batch.status == "expired":
            assert_without_b(vestige, without_b)
            assert reasons(vestige, "b") == ["deadline"]
        else:
            np.testing.assert_array_equal(champion_scores(vestige), champion_scores(abc))
            assert (reasons(vestige, "b"), vestige.verify()) == (["learned"], [])
    assert outcomes == {"expired", "learned"}
