"""One run for each window and segment, replaced when a revision changes it."""

import json
import logging
from collections.abc import Sequence
from functools import cached_property

from mlflow.entities import Dataset, DatasetInput, InputTag, LoggedModelInput, Metric, Run

from shiftmon import formatting
from shiftmon.errors import ConfigError
from shiftmon.outputs.tracking import contents
from shiftmon.outputs.tracking.experiment import (
    DESCRIPTION,
    SERIES,
    Experiment,
    milliseconds,
    series,
    text_hash,
)
from shiftmon.outputs.tracking.registry import Version, find_version
from shiftmon.records import WindowRecord
from shiftmon.report import wording

START_TAG = "shiftmon.start"
CONTENT_TAG = "shiftmon.content"
MODEL_TAGS = ("model_name", "model_version", "model_id")

log = logging.getLogger(__name__)


class WindowRuns:
    def __init__(self, experiment: Experiment) -> None:
        self.experiment, self.client, self.monitor = (
            experiment,
            experiment.client,
            experiment.monitor,
        )

    def log(self, records: Sequence[WindowRecord]) -> list[str]:
        """Log records that share a start, and return their runs' ids."""
        start = f"{records[0].start.timestamp():.0f}"
        found = self.experiment.search(f"tags.`{START_TAG}` = '{start}' AND attributes.status = 'FINISHED'")
        logged = {run.data.tags[SERIES]: run for run in found}
        return [self._log_one(record, logged.get(series(record.segment))) for record in records]

    def _log_one(self, record: WindowRecord, old: Run | None) -> str:
        result = contents.as_json(record.result)
        content = text_hash(f"{record.end.timestamp()} {record.baseline} {record.content_hash} {result}")
        if old and old.data.tags[CONTENT_TAG] == content:
            return str(old.info.run_id)
        version = _version_of(old) or self._version
        if old:
            notice = "A revision has replaced this run. It shows the window as it was before."
            self.client.set_tag(old.info.run_id, DESCRIPTION, notice, synchronous=True)
            self.experiment.retire(old.info.run_id)
        name = " ".join(filter(None, [formatting.period(record.start, record.end), record.segment]))
        tags = _tags(record, version) | {CONTENT_TAG: content}
        listed_as = f"{name}: {wording.verdict(record.result)}"
        run_id = self.experiment.begin(listed_as, record.segment, _began(record), tags).info.run_id
        self._log_figures(run_id, record, version.model_id if version else None)
        files = contents.files(record.result, f"{self.monitor.name}, {name}")
        with contents.folder_of(files | {contents.RESULT: result}) as folder:
            self.client.log_artifacts(run_id, folder)
        self.experiment.finish(run_id, milliseconds(record.end.timestamp()))
        return str(run_id)

    def _log_figures(self, run_id: str, record: WindowRecord, model_id: str | None) -> None:
        rows = record.result.rows
        identity = record.content_hash or f"{record.segment} {record.start.timestamp()}"
        baseline = _input("baseline", record.baseline, self.monitor.baseline_source, rows.baseline)
        window = _input("window", identity, self.monitor.live_source, rows.window)
        self.client.log_inputs(run_id, [baseline, window], [LoggedModelInput(model_id)] if model_id else None)
        links = {"model_id": model_id, "dataset_name": "window", "dataset_digest": window.dataset.digest}
        # The prefix leaves the curves as the only holder of `shift/concept` and the like.
        metrics = [
            Metric(f"window/{key}", value, _began(record), 0, **links)
            for key, value in contents.figures(record.result).items()
        ]
        self.client.log_batch(run_id, metrics, synchronous=True)

    @cached_property
    def _version(self) -> Version | None:
        try:
            return find_version(self.client, self.monitor.model) if self.monitor.model else None
        except ConfigError as error:
            log.warning("%s: windows are logged without a link to the model. %s", self.monitor.name, error)
            return None


def _version_of(run: Run | None) -> Version | None:
    """A revision stays with the version that served the window, though the alias may have moved since."""
    name, version, model_id = (run.data.tags.get(tag) if run else None for tag in MODEL_TAGS)
    return Version(name, version, model_id) if name and version else None


def _began(record: WindowRecord) -> int:
    return milliseconds(record.start.timestamp())


def _tags(record: WindowRecord, version: Version | None) -> dict[str, str]:
    model = zip(MODEL_TAGS, (version.name, version.version, version.model_id), strict=True) if version else ()
    return contents.tags(record.result) | {
        "kind": "window",
        "baseline": record.baseline,
        "window_start": record.start.isoformat(),
        "window_end": record.end.isoformat(),
        "revision": str(record.revision),
        START_TAG: f"{record.start.timestamp():.0f}",
        DESCRIPTION: contents.description(record.result),
        **{tag: value for tag, value in model if value},
    }


def _input(name: str, identity: str, source: str, rows: int) -> DatasetInput:
    dataset = Dataset(
        name,
        digest=text_hash(identity),
        source_type="local",
        source=json.dumps({"uri": source}),
        profile=json.dumps({"num_rows": rows}),
    )
    return DatasetInput(dataset, [InputTag("mlflow.data.context", name)])
