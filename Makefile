# Every target does its own set-up, in .venv and the user's cache.
PYTHON ?= python3
BIN := .venv/bin
SAMPLES ?= ../shared/samples
# The tests start hundreds of interpreters, and each would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup demo test test-docs test-gotch test-long test-store test-versions lint browser engine fuzz bench

setup: .venv/has-dev
	$(BIN)/interop doctor --install

demo: .venv/has-runtimes
	$(BIN)/interop demo --install

# pytest also runs each adapter's own tests and checks.
test: setup browser engine lint
	$(BIN)/pytest --numprocesses 2 --dist worksteal

test-docs: setup engine
	$(BIN)/pytest --numprocesses 2 --dist worksteal tests/docs/check_manual.py -k '$(ONLY)'

# The first run installs libtorch (1.3 GB) and builds gotch, which takes six minutes.
test-gotch: setup
	$(BIN)/python -m interop.runtimes.gotch > /dev/null
	INTEROP_TEST_GOTCH=1 $(BIN)/pytest tests/formats/test_gotch_real.py tests/formats/test_generated_models.py tests/projects/test_go_project.py

test-long:
	INTEROP_TEST_LONG=1 $(MAKE) test

test-store: setup
	INTEROP_TEST_EVERY_REQUEST=1 $(BIN)/pytest --numprocesses 2 tests/storage/test_upload.py

test-versions: setup
	$(BIN)/python tools/test_versions.py $(ONLY)

lint: .venv/has-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --cache-dir .import_cache

# No browser can be installed without root, so other users bring their own.
browser:
	@for name in chromium firefox-esr; do \
	if ! command -v $$name > /dev/null && command -v apt-get > /dev/null && [ $$(id -u) = 0 ]; \
	then apt-get update -qq && apt-get install -qq --no-install-recommends $$name > /dev/null \
	|| echo "Could not install $$name, so its tests will be skipped."; fi; done

# The same goes for Leela Zero, which Debian keeps among its games.
engine:
	@if ! PATH="$$PATH:/usr/games" command -v leelaz > /dev/null && command -v apt-get > /dev/null \
	&& [ $$(id -u) = 0 ]; \
	then apt-get update -qq && apt-get install -qq --no-install-recommends leela-zero > /dev/null \
	|| echo "Could not install Leela Zero, so its tests will be skipped."; fi

INPUTS ?= 2500
SEED ?= 0
fuzz: setup
	$(BIN)/python -m tests.fuzzing --inputs $(INPUTS) --seed $(SEED)

bench: setup .venv/has-bench
	$(BIN)/python -m benchmarks $(SAMPLES) $(ONLY)

.PHONY: dist dist-java dist-go dist-csharp
dist: dist-java dist-go dist-csharp
dist-java: setup
	$(BIN)/python tools/dist_java.py dist/java --group '$(GROUP)' --repository '$(REPOSITORY)'
dist-go: setup
	$(BIN)/python tools/dist_go.py dist/go '$(REPOSITORY)'
dist-csharp: setup
	$(BIN)/python tools/dist_csharp.py dist/csharp --repository '$(REPOSITORY)'

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv
