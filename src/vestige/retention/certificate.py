"""One customer's proof of deletion, which names no other customer."""

from datetime import datetime

from jinja2 import Environment, PackageLoader, StrictUndefined

from vestige.core.bundle import FORMAT
from vestige.core.errors import InputError, StoreError
from vestige.core.record import Record
from vestige.core.scores import Audit, Summary
from vestige.retention.verify import verify
from vestige.store.receipts import FIRST_LINK, Receipt, now
from vestige.store.state import Batch, State, Status
from vestige.store.store import Store

LIMITS = (
    "A receipt shows that the data could no longer be retrieved from the store when it was "
    "checked. It does not show that any disk was physically erased.",
    "Copies outside the store are not covered: backups, the sender's own files, and models that "
    "were downloaded.",
    "A memory is derived from the data, and is not claimed to be anonymous. The audit gives what "
    "was measured, on a trial fit of the same batch.",
)


class BatchProof(Record):
    id: str
    status: Status
    windows: int
    received: datetime
    deadline: datetime
    raw_data_deleted: bool
    hold: str | None
    remains: tuple[str, ...]
    audit: Audit | None
    receipts: tuple[Receipt, ...]


class Certificate(Record):
    """`chain` is the digest of the store's latest receipt, which vouches for all before it."""

    format: int = FORMAT
    task: str
    store: str
    issued: datetime
    chain: str
    batches: tuple[BatchProof, ...]
    limits: tuple[str, ...] = LIMITS

    def html(self) -> str:
        pages = Environment(
            loader=PackageLoader(__package__, ""), autoescape=True, undefined=StrictUndefined
        )
        return pages.get_template("certificate.html").render(dict(self))


def certify(store: Store, task: str) -> Certificate:
    """Refuses while anything about the task fails verification."""

    def issue(state: State) -> Certificate:
        if not (batches := state.batches_of(task)):
            raise InputError(f"The store has no task {task!r}. `vestige status` lists them.")
        if faults := verify(store, task):
            raise StoreError(f"No certificate is issued while this fault stands. {faults[0]}")
        return Certificate(
            task=task,
            store=state.id,
            issued=now(),
            chain=state.receipts[-1].digest if state.receipts else FIRST_LINK,
            batches=[_proof(store, state, batch) for batch in batches],
        )

    return store.consistently(issue)


def _proof(store: Store, state: State, batch: Batch) -> BatchProof:
    versions = sum(batch.id in version.batches for version in state.live_versions)
    remains = {
        "the raw data, in the inbox": batch.raw != "deleted",
        "a memory: a generator, a labeller, sensor ranges and scores": batch.memory is not None,
        f"{versions} model version(s) trained on that memory": versions > 0,
        "this record and its receipts": True,
    }
    return BatchProof(
        **{name: getattr(batch, name) for name in ("id", "status", "windows", "received")},
        deadline=batch.deadline,
        raw_data_deleted=batch.raw == "deleted",
        hold=batch.hold,
        remains=[what for what, holds in remains.items() if holds],
        audit=batch.summary and store.read_record(Summary, batch.summary).audit,
        receipts=state.receipts_of(batch.id),
    )
