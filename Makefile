PYTHON ?= python3
# INSTALLER=pip does without uv. TORCH=index takes the package index's build: on Linux, for CUDA.
INSTALLER ?= uv
TORCH ?= cpu

BIN := .venv/bin
PACKAGES := app pipelines erasure eval learning answer memory ingest retrieval models state core datasets
FILES := $(sort $(shell find $(PACKAGES) -type f -not -path '*/__pycache__/*'))
# The editable install links each file, so it is redone when the list of files changes.
STAMP := $(firstword $(shell echo $(CURDIR) $(FILES) | cksum))
INSTALL := $(PYTHON) install.py --installer $(INSTALLER) --torch $(TORCH)
# The tests start hundreds of processes; without bytecode, each would compile the source again.
# Two workers fill a small machine, so a library's own threads would only spin.
PYTEST := PYTHONDONTWRITEBYTECODE= OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 \
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

.PHONY: install install-dev demo test test-fast test-release lint format docs bench lock

install: .venv/installed-$(STAMP)

install-dev: .venv/installed-dev-$(STAMP)

demo: install
	@$(BIN)/caselore demo

test: install-dev
	$(PYTEST) -m "not release"

test-fast: install-dev
	$(PYTEST) -m "not slow"

test-release: install-dev
	$(PYTEST) -m release

lint: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p caselore
	$(BIN)/lint-imports
	$(BIN)/python docs/write_settings_reference.py --check

format: install-dev
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

docs: install
	$(BIN)/python docs/write_settings_reference.py

# CORPUS is a BEIR folder; docs/benchmarks.md has the rest.
bench: install-dev
	$(BIN)/python -m benchmarks.speed $(CORPUS) $(BENCH)

lock:
	$(PYTHON) -m venv --clear build/lock
	build/lock/bin/pip install --quiet "$$(grep '^torch==' requirements.lock)" uv '.[dask,qdrant,ocr,dev]'
	build/lock/bin/pip freeze --all --exclude caselore --exclude pip \
		| grep -vE '^(nvidia|cuda|triton)' | sed 's/+cpu$$//' > requirements.lock

.venv/installed-$(STAMP): requirements.lock pyproject.toml
	@$(INSTALL)
	@rm -f .venv/installed-* && touch $@

.venv/installed-dev-$(STAMP): requirements.lock pyproject.toml
	@$(INSTALL) --dev
	@rm -f .venv/installed-* && touch $@ .venv/installed-$(STAMP)
