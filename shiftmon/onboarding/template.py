"""A proposal as a commented configuration."""

import json
import os
import re
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from shiftmon.columns.screening import REASONS
from shiftmon.config import Reading, SourceConfig
from shiftmon.onboarding.proposal import Proposal

LIVE_FOLDER = "live"
URL_VARIABLE = "DATABASE_URL"

_HEAD = """\
# Written by `shiftmon init`. The roles are proposals: read them over.
# Then try it with `shiftmon check`, and start it with `shiftmon run`.

state_dir: state  # the ledger, baselines and MLflow store; it holds rows of your data

# notify:
#   - webhook: ${HOOK_URL}
#   - apprise: ${SLACK_URL}

monitors:
"""
_ROLES = {
    "time": "when each row happened",
    "label": "what the model predicts; concept shift needs it",
    "score": "the model's output; performance figures need it",
    "id": "identifies a row; labels from elsewhere are joined by it",
    "group": "ties rows that depend on each other, such as a customer's",
}
_DEFAULTS = {"seed": 0, "timezone": "UTC"}


def render(proposal: Proposal, folder: Path) -> str:
    """`folder` is where the configuration will be, and where its relative paths start."""
    lines = [*_sources(proposal, folder), "", *_roles(proposal), "", *_timing(proposal)]
    body = "".join(f"    {line}".rstrip() + "\n" for line in lines)
    return f"{_HEAD}  - name: {_yaml(_name(proposal.source))}\n{body}"


def url_is_hidden(source: SourceConfig) -> bool:
    return source.url is not None and not source.url.get_secret_value().startswith("sqlite:///")


def _sources(proposal: Proposal, folder: Path) -> list[str]:
    place = _place(proposal.source, folder)
    if proposal.baseline_end:
        end = proposal.baseline_end.astimezone(ZoneInfo(proposal.options.get("timezone", "UTC")))
        text = end.replace(tzinfo=None).isoformat().removesuffix("T00:00:00")
        lines = [
            f"live: {place}  # a folder or a glob works too",
            f"baseline: {{end: {_yaml(text)}}}  # the live rows before then; or a file, by path",
        ]
    elif proposal.source.url:
        lines = [f"live: {place}", "baseline: {trailing: 4w}  # the four weeks before each window"]
    else:
        lines = [f"baseline: {place}", f"live: {{path: {LIVE_FOLDER}}}  # put new files in this folder"]
    reading = proposal.source.model_dump(
        include=set(Reading.model_fields) - {"timezone"}, exclude_defaults=True
    )
    remarks = {"missing": "  # codes for a missing value, in any column"}
    return lines + [f"{key}: {_yaml(value)}{remarks.get(key, '')}" for key, value in reading.items()]


def _place(source: SourceConfig, folder: Path) -> str:
    if source.path:
        return f"{{path: {_yaml(source.path if '://' in source.path else _from(folder, source.path))}}}"
    assert source.url is not None
    file = source.url.get_secret_value().removeprefix("sqlite:///")
    url = f'"${{{URL_VARIABLE}}}"' if url_is_hidden(source) else _yaml(f"sqlite:///{_from(folder, file)}")
    rows = f"table: {_yaml(source.table)}" if source.table else f"query: {_yaml(source.query)}"
    return f"{{url: {url}, {rows}}}"


def _from(folder: Path, path: str) -> str:
    whole, start = Path(os.path.normpath(Path(path).absolute())), folder.absolute()
    return str(whole.relative_to(start) if whole.is_relative_to(start) else whole)


def _roles(proposal: Proposal) -> list[str]:
    options = dict(proposal.options)
    if len(options.get("score", ())) == 1:
        options["score"] = options["score"][0]
    lines = [
        f"{role}: {_yaml(options.pop(role))}  # {meaning}"
        if role in options
        else f"# {role}: COLUMN  # {meaning}"
        for role, meaning in _ROLES.items()
    ]
    reasons = dict.fromkeys(options.pop("exclude", ()), "")
    reasons |= {name: f"  # it {REASONS[reason]}" for name, reason in proposal.left_out.items()}
    lines += [f"{key}: {_yaml(value)}" for key, value in options.items() if value != _DEFAULTS.get(key)]
    if reasons:
        lines += ["exclude:", *(f"  - {_yaml(name)}{reason}" for name, reason in reasons.items())]
    else:
        lines += ["# exclude: [COLUMN]  # every other column is a feature"]
    return [
        *lines,
        f"# segments: {_yaml(proposal.segments[:1] or ['COLUMN'])}  # a result for each value too",
    ]


def _timing(proposal: Proposal) -> list[str]:
    lines = [f"window: {proposal.window}  # 15m, 1h, 1d, 1w, 1mo, 3mo"]
    if "timezone" not in proposal.options or proposal.options["timezone"] == "UTC":
        lines += ["# timezone: Europe/Berlin  # for windows, and for times without an offset; UTC by default"]
    return [
        *lines,
        "# delay: 30d  # how long labels take; with it, a window may page though some never come",
        '# labels: {path: "outcomes/*.csv"}  # if they come apart from the rows',
    ]


def _name(source: SourceConfig) -> str:
    words = [
        part for part in Path(source.path or source.table or "model").parts if not re.search(r"[*?[]", part)
    ]
    stem = Path(words[-1]).name.partition(".")[0] if source.path and words else source.table or ""
    return re.sub(r"\W+", "-", stem)[:60].strip("-") or "model"


def _yaml(value: Any) -> str:
    """Quoted unless it is a plain word, and with ${ escaped so that it stays text."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_yaml, value))}]"
    text = str(value)
    if re.fullmatch(r"-?\w[\w./-]*", text) and text.lower() != "null":
        return text
    return json.dumps(re.sub(r"\$(?=\{[A-Za-z_])", "$$", text), ensure_ascii=not text.isprintable())
