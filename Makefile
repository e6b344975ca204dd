PYTHON ?= python3

.PHONY: demo test lint

demo: .venv/installed
	@echo "To use kb in this shell: source .venv/bin/activate"
	.venv/bin/kb demo

test: .venv/installed-dev
	PATH="$(CURDIR)/.venv/bin:$$PATH" OMP_NUM_THREADS=1 .venv/bin/pytest --numprocesses 2 --cov --cov-report=term:skip-covered

lint: .venv/installed-dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/mypy --platform win32
	.venv/bin/mypy --platform darwin
	.venv/bin/lint-imports

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --editable .
	touch $@

.venv/installed-dev: .venv/installed
	.venv/bin/pip install --quiet --editable ".[dev]"
	touch $@
