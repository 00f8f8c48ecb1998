import json
import subprocess
import sys

import pytest

import shiftmon as library
from tests.cli.loan_book import loans
from tests.commands import refusal, shiftmon
from tests.sources.readers import write

ROLES = {"label": "defaulted", "score": "p_default", "time": "issued_at", "id": "loan_id"}
FLAGS = [word for role, name in ROLES.items() for word in (f"--{role}", name)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compare")
    write(folder / "baseline.parquet", loans())
    write(folder / "same.csv", loans(seed=1))
    write(folder / "shocked.csv", loans(seed=2, shock=1.5))
    write(folder / "unlabelled.jsonl", loans(seed=3).drop(columns="defaulted"))
    return folder


def result_of(*words):
    status, out, err = shiftmon("compare", *words, *FLAGS, "--json")
    assert status == 0, err
    return json.loads(out)


def test_the_command_gives_the_librarys_result_and_a_page(folder, tmp_path):
    result = result_of(folder / "baseline.parquet", folder / "shocked.csv", "--html", tmp_path / "a.html")
    assert result == library.compare(loans(), loans(seed=2, shock=1.5), **ROLES).to_dict()
    assert result["verdict"] == "concept_shift" and "<html" in (tmp_path / "a.html").read_text("utf-8")


@pytest.mark.parametrize(("window", "status"), [("same.csv", 0), ("shocked.csv", 3), ("unlabelled.jsonl", 2)])
def test_fail_on(folder, window, status):
    outcome = shiftmon(
        "compare", folder / "baseline.parquet", folder / window, *FLAGS, "--fail-on", "concept"
    )
    assert outcome.status == status and "oncept" in outcome.out
    assert ("awaiting_labels" in outcome.err) == (status == 2)


def test_a_european_export_gives_the_same_result(folder, tmp_path):
    for name, rows in (("a.csv", loans()), ("b.csv", loans(seed=1).rename(columns=str.upper))):
        text = rows.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M", na_rep="NA")
        write(tmp_path / name, "Loan book\r\n" + text.replace("\n", "\r\n"))
    files = tmp_path / "a.csv", tmp_path / "b.csv"
    clean = result_of(folder / "baseline.parquet", folder / "same.csv")
    assert result_of(*files) == result_of(*files, "--decimal", ",") == clean


@pytest.mark.parametrize("flags", [(), ("--encoding", "cp1252")])
def test_each_side_has_its_own_encoding(tmp_path, flags):
    for name, seed in (("utf-8", 0), ("cp1252", 1)):
        write(tmp_path / f"{name}.csv", loans(seed=seed).replace("north", "Zürich").to_csv().encode(name))
    result = result_of(tmp_path / "utf-8.csv", tmp_path / "cp1252.csv", *flags)
    assert (result["verdict"], result["notes"]) == ("stable", [])


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_the_time_may_be_a_batch_number(tmp_path, name):
    sides = [loans(seed=seed).assign(issued_at=lambda rows: rows.issued_at.dt.day) for seed in (0, 1)]
    files = [write(tmp_path / str(place) / name, rows) for place, rows in enumerate(sides)]
    assert result_of(*files) == library.compare(*sides, **ROLES).to_dict()


def test_fail_on_never_passes_where_a_shift_could_not_be_seen(tmp_path):
    files = [
        write(tmp_path / f"{seed}.csv", loans(seed=seed).assign(code=lambda r: r.loan_id)) for seed in (0, 1)
    ]
    words = ["compare", *files, *FLAGS, "--categorical", "code", "--fail-on", "concept"]
    status, _, err = shiftmon(*words)
    assert status == 2 and "--fail-on cannot pass" in err
    assert shiftmon(*words[:-2]).status == 0


def test_names_are_split_at_commas_unless_they_have_one(folder):
    files = folder / "baseline.parquet", folder / "same.csv"
    for words, kept in ((["debt, share"], {"income", "region"}), (["income,region"], {"debt, share"})):
        columns = result_of(*files, "--exclude", *words)["columns"]
        assert {column["column"] for column in columns if column["role"] == "feature"} == kept


def test_big_files_are_sampled_and_counted_whole(folder):
    result = result_of(folder / "baseline.parquet", folder / "shocked.csv", "--max-rows", 1000)
    assert result["verdict"] == "concept_shift" and result["rows"]["sampled"] == pytest.approx(1000, rel=0.1)
    assert [result["rows"][side] for side in ("baseline", "window", "labelled")] == [1500] * 3


def test_bad_input_is_named(folder):
    files = folder / "baseline.parquet", folder / "same.csv"
    assert "gone.csv: no such file" in refusal("compare", files[0], folder / "gone.csv")
    assert "Did you mean 'defaulted'" in refusal("compare", *files, "--label", "defaultd")
    assert "--label" in refusal("compare", *files, "--fail-on", "concept")
    assert "--html" in refusal("compare", *files, "--html", folder / "gone/a.html")


def test_small_files_need_neither_mlflow_nor_a_database(folder):
    words = [
        "-X",
        "importtime",
        "-m",
        "shiftmon",
        "compare",
        "baseline.parquet",
        "baseline.parquet",
        "--json",
    ]
    run = subprocess.run([sys.executable, *words], capture_output=True, text=True, cwd=folder)
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert json.loads(run.stdout)["rows"]["window"] == 1500 and "pandas" in imported
    assert not imported & {"mlflow", "duckdb", "sqlalchemy", "matplotlib", "sklearn.base"}
