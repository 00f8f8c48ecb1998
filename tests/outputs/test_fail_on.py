"""`compare --fail-on` beside a model or an input that fails."""

import pytest

from tests.cli.loan_book import loans
from tests.commands import shiftmon


@pytest.mark.parametrize(
    ("change", "gate", "status", "words"),
    [
        (lambda rows: rows, "failure", 0, "Stable"),
        (lambda rows: rows.assign(p_default=rows.p_default.to_numpy()[::-1]), "concept", 3, "is served"),
        (lambda rows: rows.assign(p_default=0.2).drop(columns="defaulted"), "failure", 3, "Input failure"),
        (lambda rows: rows.assign(defaulted=1 - rows.defaulted), "failure", 3, "Concept shift"),
        (lambda rows: rows.assign(defaulted=1 - rows.defaulted), "covariate", 0, "Concept shift"),
        (lambda rows: rows.drop(columns="defaulted"), "failure", 2, "loss could not be judged"),
    ],
)
def test_a_gate_passes_only_a_sound_model(tmp_path, change, gate, status, words):
    files = tmp_path / "baseline.parquet", tmp_path / "window.parquet"
    loans().to_parquet(files[0])
    change(loans(seed=1)).to_parquet(files[1])
    outcome = shiftmon("compare", *files, "--label", "defaulted", "--score", "p_default", "--fail-on", gate)
    assert outcome.status == status
    assert words in " ".join((outcome.out + outcome.err).split())
