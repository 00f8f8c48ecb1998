import pickle
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shiftmon.config import BaselineConfig, Config, LabelsConfig, MonitorConfig, load_config
from shiftmon.errors import ConfigError
from shiftmon.redaction import redact
from shiftmon.schema.options import Options

LEAST = {
    "name": "loans",
    "baseline": "{path: b.csv}",
    "live": '{path: "live/*.csv"}',
    "time": "at",
    "window": "1d",
}


def text(top="", **settings):
    lines = [f"    {key}: {value}\n" for key, value in (LEAST | settings).items() if value is not None]
    return f"{top}\nmonitors:\n  -\n{''.join(lines)}"


def load(folder, content):
    (folder / "c.yaml").write_text(content, encoding="utf-8")
    return load_config(folder / "c.yaml")


def test_defaults_and_paths_beside_the_file(tmp_path):
    config = load(tmp_path, text("mlflow: {tracking_uri: 'sqlite:///runs.db'}"))
    monitor = config.monitor("loans")
    assert config.state_dir == tmp_path / "state" and monitor.live.path == str(tmp_path / "live/*.csv")
    assert config.mlflow.tracking_uri == f"sqlite:///{tmp_path}/runs.db"
    assert (monitor.grace, monitor.delay, monitor.revise_for) == (
        timedelta(hours=6),
        None,
        timedelta(days=30),
    )
    assert load(tmp_path, text(window="1h")).monitors[0].grace == timedelta(minutes=15)
    assert pickle.loads(pickle.dumps(config)) == config


def test_values_mean_what_was_typed(tmp_path):
    settings = {"label": "no", "positive": "yes", "exclude": "[007, on]", "segments": "region", "id": "1e3"}
    times = {"timezone": "Asia/Tokyo", "start": "2024-03-01", "labels": "{path: l.csv, delay: 2w}"}
    monitor = load(tmp_path, text(**settings, **times, top_k="[3, 5]", weights="yes")).monitors[0]
    options = Options.of(**monitor.keywords())
    assert (options.label, options.positive, options.id, options.top_k) == ("no", "yes", "1e3", (3, 5))
    assert (options.exclude, monitor.segments, monitor.weights) == (("007", "on"), ("region",), True)
    assert (monitor.start, monitor.delay) == (datetime(2024, 2, 29, 15, tzinfo=UTC), timedelta(days=14))


def test_a_source_overrides_the_monitors_way_of_reading(tmp_path):
    monitor = load(tmp_path, text(decimal="','", live="{path: a.csv, decimal: .}")).monitors[0]
    assert (monitor.baseline.decimal, monitor.live.decimal) == (",", ".")


def test_monitors_can_share_settings_by_a_merge(tmp_path):
    content = text().replace("  -\n", "  - &usual\n") + "  - {<<: *usual, name: cards, window: 1w}\n"
    assert [(m.name, str(m.window)) for m in load(tmp_path, content).monitors] == [
        ("loans", "1d"),
        ("cards", "1w"),
    ]


def test_variables_are_filled_in_as_text_and_kept_secret(tmp_path, monkeypatch):
    monkeypatch.setenv("HOOK", "http://127.0.0.1:1/a-long-token#: {x")
    monkeypatch.setenv("FOLDER", "/srv/scores")
    config = load(
        tmp_path, text("notify:\n  - webhook: ${HOOK}", live="${FOLDER}", window="${W:-1w}", time="$${t}")
    )
    monitor = config.monitors[0]
    assert config.notify[0].url.endswith("#: {x") and (str(monitor.window), monitor.time) == ("1w", "${t}")
    assert redact(f"{config.notify[0].url} {monitor.live.path}") == "*** /srv/scores"
    assert "a-long-token" not in repr(config)
    monkeypatch.setenv("MISPLACED", "another-long-token")
    with pytest.raises(ConfigError, match=r"window: '\$\{MISPLACED\}' is not a length"):
        load(tmp_path, text(window="${MISPLACED}"))


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
FAULTS = {
    "monitors[0].lable: unknown key; did you mean 'label'?": text(lable="y"),
    "monitors[0].windw: unknown key; did you mean 'window'?": text(window=None, windw="1d"),
    "monitors[0].live.pth: unknown key; did you mean 'path'?": text(live="{pth: a}"),
    "notify[0].webhok: unknown key; did you mean 'webhook'?": text("notify: [{webhok: x}]"),
    "monitors[0].time: this key is required": text(time=None),
    "monitors[0].window: '1 day' is not a length of time": text(window="1 day"),
    "0d is too short": text(window="0d"),
    "over 100 years": text(delay="9999999y"),
    "'Mars/Olympus' is not a time zone": text(timezone="Mars/Olympus"),
    "'March' is not a time": text(start="March"),
    "'61 * * * *' is not a crontab line": text(schedule="'61 * * * *'"),
    "'../up' cannot name a monitor": text(name="../up"),
    "url needs either a table or a query": text(live="{url: 'postgresql://u:hunter22@h/d'}"),
    "a database goes under url": text(live="'postgresql://u:hunter22@h/d'"),
    "trailing and ago each stand alone": text(baseline="{path: a, trailing: 1w}"),
    "start must come before end": text(baseline="{start: 2024-02-01, end: 2024-01-01}"),
    "at least window plus delay": text(baseline="{ago: 1w}", delay="30d"),
    "name the columns under id and label": text(labels="l.csv"),
    "labels.absent needs a delay": text(labels="{path: l.csv, absent: 0}", id="id", label="y"),
    "monitors[0].alpha: it should be less than 1": text(alpha="5"),
    "monitors[0].score[0]: expected one value": text(score="{a: b}"),
    "'rot13' is not a text encoding": text(encoding="rot13"),
    "2 monitors are named 'loans'": text() + text(name="Loans").partition("monitors:\n")[2],
    "the environment variable NOT_SET_ANYWHERE is not set": text(time="${NOT_SET_ANYWHERE}"),
    "line 9: the key 'time' is given twice": text() + "    time: again\n",
    "quote values with *": text(schedule="* * * * *"),
    "expected a `monitors:` list": "",
    "over the limit of 1,000,000 values or 20 levels": "a: &a [*a]",
    "check its aliases": BOMB,
    "over the limit of 8 MiB": "#" * 2**23 + "\n",
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_one_line_that_names_it(tmp_path, message):
    with pytest.raises(ConfigError, match=r"c\.yaml") as error:
        load(tmp_path, FAULTS[message])
    assert message in str(error.value)
    assert "\n" not in str(error.value) and "hunter22" not in str(error.value)


def test_each_fault_has_its_own_line(tmp_path):
    with pytest.raises(ConfigError) as error:
        load(tmp_path, text("stat_dir: x", window="often", min_rows="many"))
    assert [line.split(": ")[1] for line in str(error.value).splitlines()] == [
        "stat_dir",
        "monitors[0].window",
        "monitors[0].min_rows",
    ]


@given(st.sampled_from(sorted(MonitorConfig.model_fields)), st.text("[]{}:,&*!%1d-~ '.<", max_size=8))
def test_any_value_is_taken_or_refused_in_words(tmp_path_factory, key, value):
    try:
        assert load(tmp_path_factory.getbasetemp(), text(**{key: value})).monitors
    except ConfigError as error:
        assert "c.yaml" in str(error) and not re.search(r"pydantic|Config\b|Settings\b", str(error))


def test_a_monitor_takes_every_option_of_the_library():
    assert set(Options.model_fields) <= set(MonitorConfig.model_fields)


def test_every_key_is_documented():
    page = (Path(__file__).parents[2] / "docs/configuration.md").read_text(encoding="utf-8")
    keys = {
        key for model in (Config, MonitorConfig, BaselineConfig, LabelsConfig) for key in model.model_fields
    }
    assert {key for key in keys if f"`{key}`" not in page} == set()
