PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
FLOORS := $(VENV)/floors
FLOORS_PYTHON ?= $(BIN)/python

.PHONY: run test lint system-test terminal-test wayland-test editor-test conformance bench wheel-check floors platform-test pictures

run: $(VENV)/.test
	@exec $(BIN)/ringdeck run

test: $(VENV)/.test
	$(BIN)/pytest -q -n 4 $(ARGS)

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	for platform in linux darwin win32; do $(BIN)/mypy --platform $$platform || exit; done
	$(BIN)/lint-imports

# Needs the programs that .ci/run installs.
system-test: $(VENV)/.test
	$(BIN)/pytest -q -m system

# Presses in every terminal, which is too slow for .ci/run. docs/testing.md lists what it needs.
terminal-test: $(VENV)/.test
	$(BIN)/pytest -q -m terminals $(ARGS)

# Presses under KWin and GNOME Shell, and in code-server. docs/testing.md lists what these two need.
wayland-test: $(VENV)/.test
	$(BIN)/pytest -q -m wayland $(ARGS)

editor-test: $(VENV)/.test | $(VENV)/code-server
	CODE_SERVER=$(abspath $(VENV)/code-server) $(BIN)/pytest -q -m editor $(ARGS)

$(VENV)/code-server:
	micromamba create -q -y -p $(abspath $@) -c conda-forge code-server

# These two need what system-test does. CLAUDE_VERSION=2.1.400 tries another release.
conformance: $(VENV)/.test
	$(BIN)/python -m tests.conformance.sealed $(BIN)/pytest -q -n 3 -m conformance $(ARGS)

bench: $(VENV)/.test
	$(BIN)/python -m tests.conformance.sealed $(BIN)/python -m tests.bench $(ARGS)

wheel-check: $(VENV)/.test
	$(BIN)/python -m tests.packaging

# The tests, on the lowest version of each package that pyproject.toml allows.
floors: $(FLOORS)/.test
	$(FLOORS)/bin/pytest -q -n 4 $(ARGS)

# Needs Debian on amd64, root and micromamba. ARGS=wine or ARGS=kernel picks one rig.
platform-test: $(VENV)/.test
	$(BIN)/python -m tests.platform $(ARGS)

# The manual's pictures. One is also the tests' reference sheet.
pictures: $(VENV)/.test
	$(BIN)/python -m tests.pictures

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.test $(VENV)/.lint: $(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[$*]'
	@touch $@

$(FLOORS)/.test: pyproject.toml | $(BIN)/python
	$(FLOORS_PYTHON) -m venv $(FLOORS)
	$(BIN)/python -m tests.floors > $(FLOORS)/pins.txt
	$(FLOORS)/bin/python -m pip install --quiet --disable-pip-version-check -c $(FLOORS)/pins.txt --editable '.[test]'
	@touch $@
