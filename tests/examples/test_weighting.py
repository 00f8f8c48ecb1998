import runpy
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


def printed(name, monkeypatch, capsys, *arguments):
    monkeypatch.setattr("sys.argv", [name, *map(str, arguments)])
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    return dict(line.split(": ", 1) for line in capsys.readouterr().out.splitlines() if ": " in line)


def test_weights_mend_the_line(tmp_path, monkeypatch, capsys):
    errors = printed("weighted_line.py", monkeypatch, capsys, tmp_path / "line.png")
    assert (
        max(float(errors["true weights"]), float(errors["KLIEP weights"])) < float(errors["no weights"]) / 2
    )
    assert (tmp_path / "line.png").read_bytes().startswith(b"\x89PNG")


def test_the_retrained_model_is_better(monkeypatch, capsys):
    lines = printed("retrain.py", monkeypatch, capsys)
    assert (
        lines["Verdict"] == "covariate_shift"
        and "km" in lines["Features"]
        and "value" not in lines["Features"]
    )
    assert float(lines["Mean squared error after"]) < 0.9 * float(lines["Mean squared error before"])
