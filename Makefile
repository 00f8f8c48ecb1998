PYTHON ?= python3
LIBRARY_TESTS = tests/test_*.py $(addprefix tests/,adaptation columns config explain performance periods ratios schema shift) \
	$(addprefix tests/sources/,test_parquet.py test_reader.py test_sampling.py test_tables.py test_workbook.py) \
	$(addprefix tests/cli/,test_compare.py test_init.py test_weights.py)

.PHONY: demo test test-oldest lint

demo: .venv/installed
	.venv/bin/shiftmon demo

test: .venv-dev/installed
	.venv-dev/bin/pytest -n 2 --dist worksteal

# The library, the readers and the demo, on the lowest version of each dependency.
test-oldest: .venv-oldest/installed
	.venv-oldest/bin/pytest -n 2 --dist worksteal $(LIBRARY_TESTS) tests/demo

lint: .venv-dev/installed
	.venv-dev/bin/ruff check .
	.venv-dev/bin/ruff format --check .
	.venv-dev/bin/mypy
	.venv-dev/bin/lint-imports

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --editable .
	touch $@

.venv-dev/installed: pyproject.toml
	$(PYTHON) -m venv .venv-dev
	.venv-dev/bin/pip install --quiet --editable ".[test,lint]"
	touch $@

.venv-oldest/installed: pyproject.toml
	$(PYTHON) -m venv .venv-oldest
	$(PYTHON) .ci/floors.py > .venv-oldest/floors.txt
	.venv-oldest/bin/pip install --quiet --requirement .venv-oldest/floors.txt --editable . \
		hypothesis openpyxl polars pytest pytest-xdist
	touch $@
