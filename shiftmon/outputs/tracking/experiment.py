"""A monitor's experiment, and the life of a run in it.

A run is RUNNING while it is written, FINISHED once it is whole, and KILLED once a revision replaces it.
Only FINISHED runs stay in view, so whatever a crash leaves behind is recognised and cleared.
"""

import time
from collections.abc import Iterator
from hashlib import sha256

from mlflow import MlflowClient
from mlflow.entities import Run, ViewType

from shiftmon.outputs.tracking.contents import REPORT
from shiftmon.outputs.tracking.store import CLASSIC_VIEW, Store
from shiftmon.outputs.tracking.subject import Subject

DESCRIPTION = "mlflow.note.content"
SERIES = "shiftmon.series"
"""Tag that stands for the segment in searches, where the user's own text would need quoting."""
WHOLE = "all"
ABOUT = (
    "Choose **Model training** at the top left, then **Runs**. "
    "The run named **curves** has one step for each window, and the monitor's history as `history.html`. "
    "Each other run is one window, with its `report.html`. Filter with `tags.verdict = 'concept_shift'`."
)


class Experiment:
    def __init__(self, client: MlflowClient, store: Store, subject: Subject) -> None:
        self.client, self.store, self.subject = client, store, subject
        found = client.get_experiment_by_name(subject.experiment)
        if found is None:
            tags = {DESCRIPTION: ABOUT}
            self.id: str = client.create_experiment(subject.experiment, store.artifact_location, tags)
            return
        self.id = found.experiment_id
        if found.lifecycle_stage == "deleted":
            # A deleted experiment blocks its name and takes no writes.
            client.restore_experiment(found.experiment_id)

    def search(self, condition: str, view: int = ViewType.ACTIVE_ONLY, page: int = 500) -> Iterator[Run]:
        """Runs that meet the condition, the one that started last first."""
        token = None
        while True:
            runs = self.client.search_runs([self.id], condition, view, page, page_token=token)
            yield from runs
            if not (token := runs.token):
                return

    def clear_leftovers(self) -> None:
        """Delete half-written runs, and replaced ones that a crash or a restore left in view."""
        for run in list(self.search(f"attributes.status != 'FINISHED' AND tags.`{SERIES}` != ''")):
            self.client.delete_run(run.info.run_id)

    def begin(self, name: str, segment: str | None, started: int, tags: dict[str, str]) -> Run:
        common = {
            "monitor": self.subject.monitor,
            "segment": segment or WHOLE,
            SERIES: series(segment),
            "mlflow.source.name": "shiftmon",
            "mlflow.user": "shiftmon",
        }
        # MLflow reads a start of 0 as "now", and its column for names holds 250 characters.
        return self.client.create_run(self.id, max(started, 1), common | tags, name[:250])

    def finish(self, run_id: str, ended: int | None = None) -> None:
        self.client.set_terminated(run_id, "FINISHED", ended)

    def retire(self, run_id: str) -> None:
        self.client.set_terminated(run_id, "KILLED")
        self.client.delete_run(run_id)

    def link(self, run_id: str) -> str:
        """Opens the run on its report."""
        return f"{self.store.ui_url}/#/experiments/{self.id}/runs/{run_id}/artifacts/{REPORT}?{CLASSIC_VIEW}"


def series(segment: str | None) -> str:
    return WHOLE if segment is None else fingerprint(segment)


def fingerprint(text: str) -> str:
    """Short enough for a data set's digest, which MLflow caps at 36 characters."""
    return sha256(text.encode()).hexdigest()[:32]


def milliseconds(seconds: float | None = None) -> int:
    """MLflow's time, now by default. It refuses times before 1970."""
    return max(round(1000 * (time.time() if seconds is None else seconds)), 0)
