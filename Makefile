# Each target first sets up .venv. PYTHON picks its interpreter, and ARGS goes to the target's program.
PYTHON ?= python3
# Test processes. Many tests mostly wait, so more than the cores pays.
JOBS ?= 3
BIN := .venv/bin
INSTALL ?= $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
PYTEST := $(BIN)/python -m pytest --numprocesses $(JOBS) --dist loadfile --no-loadscope-reorder

# The tests start hundreds of processes. None should compile the source anew, or start a thread for each core.
unexport PYTHONDONTWRITEBYTECODE
check test: export OMP_NUM_THREADS = 1
# A seeded test takes the same path only if sets keep their order.
check test: export PYTHONHASHSEED ?= 0

.PHONY: demo check test lint cluster chaos bench

demo: .venv/installed
	$(BIN)/shapecrawl demo $(ARGS)

check: lint
	$(PYTEST) --quick $(ARGS)

test: .venv/installed-models
	$(PYTEST) $(ARGS)

lint: .venv/installed-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python -m scripts.folder_sizes

cluster: .venv/installed
	exec $(BIN)/python -m scripts.cluster $(ARGS)

chaos: .venv/installed-models
	exec $(BIN)/python -m scripts.chaos $(ARGS)

bench: .venv/installed-models
	for name in $(or $(ARGS),pages whole-site images shapers polite-rate frontier soak); do $(BIN)/python -m benchmarks $$name || exit; done

# pip is the last thing that venv makes, so a setup that broke off is repeated.
$(BIN)/pip:
	@"$(PYTHON)" -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))' 2>/dev/null || { \
	  echo "shapecrawl needs Python 3.11 to 3.14, but $(PYTHON) is $$(command -v "$(PYTHON)" >/dev/null && "$(PYTHON)" -V 2>&1 || echo missing)." >&2; \
	  echo "Name another, as in: make $(MAKECMDGOALS) PYTHON=python3.12" >&2; \
	  exit 1; }
	"$(PYTHON)" -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable .
	@touch $@

.venv/installed-tools: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable '.[tools]'
	@touch .venv/installed $@

# Only the extra's libraries, so that shapecrawl itself stays in place for what runs meanwhile.
.venv/installed-models: .venv/installed-tools
	$(INSTALL) $$($(BIN)/python -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["optional-dependencies"]["models"])')
	@touch $@
