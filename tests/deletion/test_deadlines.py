import pytest

from fixtures.stores import named, saved
from vestige.api import Vestige
from vestige.core.errors import InputError


def overdue(vestige):
    """The same store, for batches whose deadline is the moment they arrive."""
    return Vestige(vestige.store.address, {"retention": {"days": 0}})


def test_a_batch_has_thirty_days(vestige):
    batch = vestige.submit(named("d"), "d")
    assert round((batch.deadline - batch.received).total_seconds() / 86400) == 30
    assert (vestige.sweep(), vestige.verify()) == ([], [])
    assert vestige.finish(batch.id).batch.status == "learned"


def test_a_sweep_deletes_what_was_never_learned_and_says_so(vestige, tmp_path):
    file = saved(tmp_path / "d.npz", named("d"))
    overdue(vestige).submit(file, move=True)
    assert vestige.status().tasks[-1].batches[0].overdue
    assert "overdue" in vestige.verify()[0]
    (receipt,) = vestige.sweep()
    assert receipt.deletion.reason == "deadline"
    assert (vestige.store.blobs.remnants("inbox/"), vestige.verify()) == ([], [])
    assert file.exists()
    assert vestige.learn(file).batch.status == "learned"
    assert vestige.verify() == []


def test_a_hold_suspends_every_deletion_until_it_is_lifted(vestige):
    batch = overdue(vestige).submit(named("d"), "d")
    vestige.hold(batch.id, "a court order")
    assert (vestige.sweep(), vestige.verify()) == ([], [])
    assert vestige.finish(batch.id).receipts == ()
    with pytest.raises(InputError, match="a court order"):
        vestige.forget("d")
    assert len(vestige.store.blobs.remnants("inbox/")) == 1
    vestige.release(batch.id)
    assert (vestige.store.blobs.remnants("inbox/"), vestige.verify()) == ([], [])


def test_a_hold_needs_a_reason(vestige):
    with pytest.raises(InputError, match="needs a reason"):
        vestige.hold("a", " ")


def test_an_original_goes_only_with_move(vestige, tmp_path):
    file = saved(tmp_path / "d.npz", named("d"))
    vestige.learn(file)
    assert file.exists()
    assert vestige.learn(file, move=True).receipts[-1].deletion.deleted == ("1 original file(s)",)
    assert not file.exists()


def test_an_original_that_changed_since_it_was_read_stays(vestige, tmp_path):
    file = saved(tmp_path / "d.npz", named("d"))
    batch = vestige.submit(file, move=True)
    saved(file, named("e"))
    assert "had changed" in vestige.finish(batch.id).receipts[0].deletion.remains[-1]
    assert file.exists()
