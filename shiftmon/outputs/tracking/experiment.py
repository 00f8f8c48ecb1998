"""A monitor's experiment, and the life of a run in it.

A run is RUNNING while it is written, FINISHED once it is whole, and KILLED once a revision replaces it.
Only FINISHED runs stay in view, so whatever a crash leaves behind is recognised and cleared.
"""

import logging
import time
from collections import Counter
from collections.abc import Iterator
from hashlib import sha256
from subprocess import SubprocessError

from mlflow import MlflowClient
from mlflow.entities import Run, ViewType

from shiftmon.outputs.tracking.contents import REPORT
from shiftmon.outputs.tracking.store import CLASSIC_VIEW, MlflowStore, MonitorInfo

DESCRIPTION = "mlflow.note.content"
SERIES = "shiftmon.series"
"""Tag that stands for the segment in searches, where the user's own text would need quoting."""
WHOLE = "all"
EXPERIMENT_DESCRIPTION = (
    "Choose **Model training** at the top left, then **Runs**. "
    "The run named **curves** has one step for each window, and the monitor's history as `history.html`. "
    "Each other run is one window, with its `report.html`. "
    "Filter with `tags.verdict = 'concept_shift'` or `tags.failure LIKE '%failure'`."
)
KEEP_REPLACED_DAYS = 14
"""A notification links to the run as it was then, so a replaced window run stays readable for a while."""
MOST_REPLACED_CURVES = 10
"""Each holds all the points of a segment, so this many are freed without waiting for the day's end."""
_DAY_MILLISECONDS = 86_400_000
_RUNS_A_PURGE = 2000

log = logging.getLogger(__name__)


class Experiment:
    def __init__(self, client: MlflowClient, store: MlflowStore, monitor: MonitorInfo) -> None:
        self.client, self.store, self.monitor = client, store, monitor
        found = client.get_experiment_by_name(monitor.experiment)
        if found and found.lifecycle_stage == "deleted":
            # A deleted experiment blocks its name, and takes no writes and no new name.
            client.restore_experiment(found.experiment_id)
        if found and store.embedded and found.artifact_location != store.artifact_location:
            # The state folder was moved or copied, and MLflow cannot change where an experiment's files are.
            client.rename_experiment(found.experiment_id, f"moved/{found.experiment_id}/{found.name}")
            found = None
        if found is None:
            tags = {DESCRIPTION: EXPERIMENT_DESCRIPTION}
            self.id: str = client.create_experiment(monitor.experiment, store.artifact_location, tags)
        else:
            self.id = found.experiment_id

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

    def purge_replaced(self) -> None:
        """In the embedded store, free the runs that revisions replaced. In batches, since it is slow."""
        if not self.store.embedded:
            return
        now, replaced = milliseconds(), "attributes.status = 'KILLED' AND tags.kind ="
        cutoff = now - KEEP_REPLACED_DAYS * _DAY_MILLISECONDS
        windows = list(
            self.search(f"{replaced} 'window' AND attributes.end_time < {cutoff}", ViewType.DELETED_ONLY)
        )
        curves = list(self.search(f"{replaced} 'curves'", ViewType.DELETED_ONLY))
        overdue = [cutoff - run.info.end_time for run in windows] + [
            now - run.info.end_time for run in curves
        ]
        copies = Counter(run.data.tags[SERIES] for run in curves)
        if (
            max(overdue, default=0) < _DAY_MILLISECONDS
            and max(copies.values(), default=0) < MOST_REPLACED_CURVES
        ):
            return
        # Curves whose replacement was cut short are the only copy of their points.
        rebuilt = {run.data.tags[SERIES] for run in self.search("tags.kind = 'curves'")}
        runs = windows + [run for run in curves if run.data.tags[SERIES] in rebuilt]
        try:
            if runs:
                self.store.purge([run.info.run_id for run in runs[:_RUNS_A_PURGE]])
        except SubprocessError as error:
            log.warning("`mlflow gc` could not free replaced runs: %s", type(error).__name__)

    def begin(self, name: str, segment: str | None, started: int, tags: dict[str, str]) -> Run:
        common = {
            "monitor": self.monitor.name,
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
    return WHOLE if segment is None else text_hash(segment)


def text_hash(text: str) -> str:
    """Short enough for a data set's digest, which MLflow caps at 36 characters."""
    return sha256(text.encode()).hexdigest()[:32]


def milliseconds(seconds: float | None = None) -> int:
    """MLflow's time, now by default. It refuses times before 1970."""
    return max(round(1000 * (time.time() if seconds is None else seconds)), 0)
