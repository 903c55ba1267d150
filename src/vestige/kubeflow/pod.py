"""What a component does around its step. KFP keeps the log for good, so it names no task."""

import json
import logging
import os
import sys
from collections.abc import Callable
from typing import NoReturn

from vestige.core.errors import InputError, ServiceError, VestigeError
from vestige.core.settings import Settings
from vestige.kubeflow.claims import lift
from vestige.steps.failure import reason_of
from vestige.steps.handover import hand_over, mean_scores, take_over, where_it_arose
from vestige.steps.manifest import Manifest
from vestige.store.settling import settings_for
from vestige.store.state import State
from vestige.store.store import Store, WithdrawnError

# How the log's last line begins. A local dispatcher looks for these.
OUTAGE, ERROR = "Vestige outage: ", "Vestige error: "

Step = Callable[[Store, Settings, Manifest], Manifest]


class Pod:
    """One step's view of a run. An empty `store` means `VESTIGE_STORE`."""

    def __init__(self, store: str, settings: str) -> None:
        logging.getLogger("vestige").setLevel(logging.ERROR)  # warnings name tasks and sensors
        self._changes = settings
        try:
            self._store = Store(store or os.environ.get("VESTIGE_STORE", ""))
        except VestigeError as error:
            _stop(ERROR, str(error))

    def start(self, step: Step, batch: str) -> str:
        return self.run(step, hand_over(Manifest(arrivals=[batch])))

    def run(self, step: Step, manifest: str) -> str:
        """Run a step on a manifest in JSON, and return the next. A failure ends the process."""
        try:
            settings = settings_for(self._store.state(), _parsed(self._changes))
            return hand_over(
                step(self._store, settings, take_over(self._store, settings, manifest))
            )
        except Exception as error:
            self._fail(error, Manifest.model_validate_json(manifest).arrivals)

    def finish(self, step: Step, manifest: str) -> str:
        """Run the last step, then tell the dispatchers that nothing is left."""

        def finishing(store: Store, settings: Settings, orders: Manifest) -> Manifest:
            before = store.state()
            result = step(store, settings, orders)
            lift(store, orders.arrivals, before)
            return result

        return self.run(finishing, manifest)

    def metrics(self, manifest: str) -> dict[str, float]:
        return mean_scores(self._store, Manifest.model_validate_json(manifest).evaluation)

    def report(self, manifest: str) -> str:
        """A run's outcome, as Markdown."""
        state, result = self._store.state(), Manifest.model_validate_json(manifest)
        rows: dict[str, object] = {"version": result.version, "champion": state.champion}
        for batch in map(state.batch, result.arrivals):
            rows[f"batch {batch.id}"] = batch.status
            rows["raw data"] = batch.raw
            rows["receipts"] = ", ".join(map(str, batch.receipts))
        lines = [f"| {name} | {value or 'none'} |" for name, value in rows.items()]
        ending = "`vestige status` and MLflow have the tasks and their scores."
        return "\n".join(["| Outcome | |", "|---|---|", *lines, "", ending, ""])

    def _fail(self, error: Exception, arrivals: tuple[str, ...]) -> NoReturn:
        if isinstance(error, ServiceError):
            _stop(OUTAGE, str(error))
        if not isinstance(error, VestigeError):
            print(where_it_arose(error), file=sys.stderr)
        if not arrivals or isinstance(error, WithdrawnError):
            _stop(ERROR, reason_of(error))
        try:
            self._store.change(lambda state: _blamed(state, arrivals[0], reason_of(error)))
        except VestigeError as refusal:
            _stop(OUTAGE if isinstance(refusal, ServiceError) else ERROR, str(refusal))
        _stop(ERROR, f"Batch {arrivals[0]} failed. `vestige status` says why.")


def _parsed(changes: str) -> dict[str, object]:
    try:
        return dict(json.loads(changes))
    except (ValueError, TypeError):
        example = '{"solver": {"steps": 500}}'
        raise InputError(f"The run's settings must be JSON, such as {example}.") from None


def _blamed(state: State, batch_id: str, reason: str) -> State:
    batch = state.batch(batch_id)
    if batch.is_open:
        return state.changing(batch_id, status="failed", reason=reason)
    return state.changing(batch_id, reason=reason) if batch.status == "learned" else state


def _stop(kind: str, message: str) -> NoReturn:
    raise SystemExit(kind + " ".join(message.split()))
