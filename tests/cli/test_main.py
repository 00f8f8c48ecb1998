import subprocess
import sys

import pytest

from tests.commands import refusal, shiftmon


def test_help_imports_no_heavy_library():
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "shiftmon", "--help"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert run.returncode == 0 and "compare" in run.stdout and "typer" in imported
    assert not imported & {"numpy", "pandas", "mlflow", "duckdb", "pyarrow"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["compar"], "No such command 'compar'"),
        (["compare", "a.csv"], "Missing argument 'WINDOW'"),
        (["compare", "a", "b", "--lable", "y"], "--label"),
        (["compare", "a", "b", "--fail-on", "drift"], "'concept', 'covariate'"),
        (["check", "nowhere.yaml"], "nowhere.yaml: No such file"),
    ],
)
def test_bad_arguments_get_one_line(words, message):
    assert message in refusal(*words)


def test_a_failure_gets_one_line_without_secrets(monkeypatch):
    def fail(path):
        raise OSError("lost postgresql://user:hunter22@host/db\nSELECT secret")

    monkeypatch.setattr("shiftmon.config.load_config", fail)
    status, _, err = shiftmon("check", "any.yaml")
    assert (status, err.count("\n")) == (1, 1) and "OSError: lost" in err and "hunter22" not in err


def test_version():
    status, out, _ = shiftmon("--version")
    assert status == 0 and out.startswith("shiftmon 0.")
