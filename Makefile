# Each target installs what it needs, into .venv or .venv-peers.
PYTHON ?= python3
# The tests need pgeof, which has no build for 3.15. The demo runs on either.
VENV_PYTHON ?= $(shell command -v python3.14 || echo $(PYTHON))
# spconv's wheels end at 3.13. The variable tells pyenv, if there is one, to let it run.
PEERS_PYTHON ?= PYENV_VERSION=3.13 python3.13
BIN := .venv/bin
PEERS := .venv-peers/bin

.PHONY: demo test test-full docs lint peers bench-engines test-gpu bench-gpu

demo: .venv/installed
	$(BIN)/pl fit --config demo.yaml

test: .venv/dev
	$(BIN)/pytest -n 2 --dist loadfile

test-full: .venv/dev
	$(BIN)/pytest -n 2 --dist loadfile -m ''

docs: .venv/dev
	$(BIN)/mkdocs build --strict

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The tests against MinkowskiEngine and spconv. Here a missing peer fails them.
peers: .venv-peers/peers
	$(PEERS)/python -m pytest tests/oracles --require-peers

bench-engines: .venv-peers/peers
	$(PEERS)/python -m benchmarks.engines

# These two install nothing. PYTHON needs only torch, Triton, Numba, SciPy, Lightning and pytest.
test-gpu:
	$(PYTHON) -c 'import sys, torch; torch.cuda.is_available() or sys.exit("There is no GPU.")'
	$(PYTHON) -m pytest tests/gpu tests/engines/test_triton.py tests/engines/test_shared_norm.py

bench-gpu:
	$(PYTHON) -m benchmarks.gpu

.venv/installed: pyproject.toml setup.py
	$(VENV_PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/dev: .venv/installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

.venv-peers/installed: pyproject.toml setup.py
	$(PEERS_PYTHON) -m venv .venv-peers
	$(PEERS)/pip install --quiet --ignore-requires-python --editable . pytest triton
	touch $@

.venv-peers/peers: benchmarks/install_peers.sh | .venv-peers/installed
	benchmarks/install_peers.sh .venv-peers
	touch $@
