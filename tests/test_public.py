"""The public functions: their examples run, and their signatures follow the options."""

import doctest
from importlib import import_module
from inspect import Parameter, signature
from pathlib import Path

import pytest

import shiftmon
from shiftmon import adaptation, ratios
from shiftmon.adapting import weigh
from shiftmon.schema.options import Options

PACKAGE = Path(shiftmon.__file__).parent
WITH_EXAMPLES = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
    for path in sorted(PACKAGE.rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]
TAKE_OPTIONS = [
    (shiftmon.compare, set()),
    (shiftmon.Baseline, {"sampling"}),
    (shiftmon.adapt, {"representation", "target_ess"}),
]


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_the_examples_run(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testmod(import_module(module), verbose=False)
    assert attempted and not failed


def test_every_public_name_has_an_example():
    public = [getattr(package, name) for package in (ratios, adaptation) for name in package.__all__]
    public += [shiftmon.compare, shiftmon.Baseline, shiftmon.adapt, weigh]
    assert [one.__name__ for one in public if ">>> " not in one.__doc__] == []


@pytest.mark.parametrize(("function", "own"), TAKE_OPTIONS)
def test_a_signature_spells_out_every_option(function, own):
    keywords = {
        p.name: p for p in signature(function).parameters.values() if p.kind is Parameter.KEYWORD_ONLY
    }
    assert keywords.keys() - own == Options.model_fields.keys()
    assert all(keywords[name].default is None for name in Options.model_fields)


def test_compare_describes_every_option():
    heads = (line.partition(":")[0].strip() for line in shiftmon.compare.__doc__.splitlines())
    assert {name for head in heads for name in head.split(", ")} >= Options.model_fields.keys()


@pytest.mark.parametrize(("function", "own"), TAKE_OPTIONS)
def test_a_misspelt_keyword_gets_a_suggestion(function, own):
    for name in ("label", *own):
        with pytest.raises(shiftmon.ConfigError, match=f"{name}x: unknown key; did you mean '{name}'"):
            function(None, **{f"{name}x": 1})
