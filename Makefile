PYTHON ?= python3
PEER_PYTHON ?= python3.11
DATA ?= data/bench
BIN := .venv/bin

.PHONY: install test lint demo gpu-check bench bench-all
install: $(BIN)/eyenet

$(BIN)/eyenet: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

test: install
	$(BIN)/pytest -n 2

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

demo: install
	$(BIN)/python examples/demo.py demo

gpu-check: install
	$(BIN)/pytest -m cuda -rs
	$(BIN)/python benchmarks/gpu.py $(DATA)

# PuReST's licence is non-commercial and Pupil Labs' detector needs NumPy 1 and an old Python, so each has
# an environment of its own.
.venv-peers/ready:
	$(PEER_PYTHON) -m venv .venv-peers/pupil_labs
	.venv-peers/pupil_labs/bin/pip install --quiet 'numpy<2' av 'opencv-python-headless<4.12'
	.venv-peers/pupil_labs/bin/pip install --quiet --no-deps pupil-detectors==2.0.2
	$(PEER_PYTHON) -m venv .venv-peers/purest
	.venv-peers/purest/bin/pip install --quiet cheshm==2.5.0 av
	.venv-peers/purest/bin/pip uninstall --quiet --yes opencv-python
	.venv-peers/purest/bin/pip install --quiet --force-reinstall --no-deps opencv-python-headless
	touch $@

bench: install .venv-peers/ready
	$(BIN)/python benchmarks/speed.py $(DATA)

bench-all: bench
	$(BIN)/python benchmarks/accuracy.py $(DATA)
	$(BIN)/python benchmarks/paper.py $(DATA)
	$(BIN)/python benchmarks/adapt.py $(DATA)
