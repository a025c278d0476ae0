# Each target first creates the virtual environment .venv, with the versions in constraints.txt.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP_INSTALL := $(BIN)/pip install --constraint constraints.txt --build-constraint constraints.txt \
	--find-links $(VENV)/wheels

.PHONY: demo mtnls install test lint install-torch build-wheels

demo: $(VENV)/.installed
	$(BIN)/fairseq-syntax demo

# For example: make mtnls FLAGS="--max-epoch 4" OUT=runs/short
OUT = runs/mtnls
mtnls: $(VENV)/.installed
	. $(BIN)/activate && examples/mn_zh/mtnls.sh "$(OUT)" $(FLAGS)

install: $(VENV)/.installed

test: $(VENV)/.installed-dev
	$(BIN)/python -m pytest -n 2 --dist worksteal

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) scripts/check_prerequisites.py
	$(PYTHON) -m venv $(VENV)
	mkdir -p $(VENV)/wheels
	$(MAKE) --no-print-directory --jobs 2 install-torch build-wheels
	env -u CUDA_HOME $(PIP_INSTALL) --quiet --editable .
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(PIP_INSTALL) --quiet --editable '.[dev,spacy,joint,serve]'
	touch $@

install-torch:
	$(PIP_INSTALL) torch

# Uses a separate environment, because install-torch writes to $(VENV) concurrently.
build-wheels:
	$(PYTHON) -m venv $(VENV)/build
	$(VENV)/build/bin/python scripts/build_wheels.py $(VENV)/wheels
	rm -r $(VENV)/build
