import numpy as np
import pandas as pd
import pytest

from shiftmon import adapt
from tests.cli.loan_book import loans
from tests.commands import refusal, shiftmon

IDS = ["=1+1", "@x", "-2+3", "-7", "007", 'a,"b"', "年"]
BASELINE = loans().drop(columns=["issued_at", "p_default"])
BASELINE["loan_id"] = IDS + [f"L{k}" for k in range(len(BASELINE) - len(IDS))]
WINDOW = loans(4000, seed=1).query("income > 50")[["income", "debt, share", "region"]]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weights")
    BASELINE.to_csv(folder / "baseline.csv", sep=";", index=False)
    WINDOW.to_parquet(folder / "window.parquet", index=False)
    return folder / "baseline.csv", folder / "window.parquet"


def test_each_row_gets_the_librarys_weight_in_the_files_order(files, tmp_path):
    out = tmp_path / "w.parquet"
    status, said, _ = shiftmon("weights", *files, "--label", "defaulted", "--id", "loan_id", "--out", out)
    written = pd.read_parquet(out)
    assert status == 0 and "'income'" in said and written["loan_id"].tolist() == BASELINE["loan_id"].tolist()
    np.testing.assert_allclose(
        written["weight"], adapt(BASELINE, WINDOW, label="defaulted", id="loan_id").values
    )
    assert np.average(BASELINE["income"], weights=written["weight"]) > 55


def test_ids_stay_text_in_csv(files, tmp_path):
    shiftmon("weights", *files, "--exclude", "defaulted", "--id", "loan_id", "--out", tmp_path / "w.csv")
    written = pd.read_csv(tmp_path / "w.csv", dtype=str)
    assert written["loan_id"][:7].tolist() == ["'=1+1", "'@x", "'-2+3", *IDS[3:]]


def test_without_an_id_there_is_one_column_and_concept_shift_is_told(files, tmp_path):
    loans(seed=2, shock=1.5).to_csv(tmp_path / "shocked.csv", index=False)
    out = tmp_path / "w.csv"
    status, said, _ = shiftmon(
        "weights", files[0], tmp_path / "shocked.csv", "--label", "defaulted", "--out", out
    )
    assert status == 0 and "will not help" in said
    assert pd.read_csv(out).shape == (len(BASELINE), 1)


def test_bad_arguments_write_nothing(files, tmp_path):
    before = files[0].read_bytes()
    assert "one of the inputs" in refusal("weights", *files, "--out", files[0])
    assert ".csv or .parquet" in refusal("weights", *files, "--out", tmp_path / "w.xlsx")
    assert "folder that exists" in refusal("weights", *files, "--out", tmp_path / "no" / "w.csv")
    assert "defaultd" in refusal("weights", *files, "--label", "defaultd", "--out", tmp_path / "w.csv")
    assert files[0].read_bytes() == before and not list(tmp_path.iterdir())
