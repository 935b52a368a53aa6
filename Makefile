CARGO ?= cargo
PYTHON ?= python3
CARGO_TARGET_DIR ?= target
PROFILE ?= bench

# Later releases of mypy and pytest have dropped Python 3.9. buf-bin is buf's own package on PyPI.
LINT_PACKAGES := ruff==0.17.8 mypy==1.19.1 buf-bin==1.75.0
# numpy and pandas are left to float, because the `default` environment gets their newest releases too.
LAYER := services/executor/runtime/layer.txt
# Sessions need the runtime layer, and are compared with ipykernel. pip takes a hash for all packages or for none.
LAYER_PACKAGES := $(shell sed -e '/^\#/d' -e 's/ --hash.*//' -e "s/.*/'&'/" $(LAYER))
READERS := services/executor/runtime/documents.txt
READER_PACKAGES := $(shell sed -e '/^\#/d' -e "s/.*/'&'/" $(READERS))
TEST_PACKAGES := pytest==8.4.2 numpy pandas matplotlib seaborn plotly ipykernel $(LAYER_PACKAGES) $(READER_PACKAGES)
FORK_PACKAGES := pytest==8.4.2 $(LAYER_PACKAGES) datafusion deltalake duckdb grpcio jax lightgbm numba numexpr \
  opencv-python-headless pandas polars pyarrow pyzmq scikit-learn xgboost-cpu

LINT_TOOLS := .tools/lint
TEST_TOOLS := .tools/test-$(shell $(PYTHON) -c 'import platform; print(platform.python_version())' 2>/dev/null)

.PHONY: help demo test test-rust test-python test-postgres test-oldest-python test-container test-as-root
.PHONY: test-ipykernel test-forks bench-budget lint lint-rust lint-python lint-proto fmt dist bench-environments

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-20s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

demo: ## Build Coilpen and its default environment, and analyse a data set in a sandbox
	$(CARGO) run --locked -- run examples/wine.py --timeout 60

test: test-python test-rust ## Run every test that needs only Rust and Python

test-rust: ## Run the Rust tests, with real sandboxes
	$(CARGO) test --locked --workspace --no-fail-fast

test-python: $(TEST_TOOLS)/installed ## Run the tests of the Python that runs inside a sandbox
	$(TEST_TOOLS)/bin/python -m pytest

test-postgres: ## Test the store, queries, audit and missions on COILPEN_TEST_POSTGRES_URL, a superuser on 127.0.0.1 with a password
	$(if $(COILPEN_TEST_POSTGRES_URL),,$(error Set COILPEN_TEST_POSTGRES_URL, as in postgres://me:pw@127.0.0.1/scratch))
	$(CARGO) test --locked --workspace --test store -- --ignored
	$(CARGO) test --locked --workspace --test end_to_end -- --ignored queries:: audit:: missions::

test-oldest-python: ## Test on the Python 3.9 in COILPEN_TEST_OLDEST_PYTHON
	$(if $(COILPEN_TEST_OLDEST_PYTHON),,$(error Set COILPEN_TEST_OLDEST_PYTHON to the path of a Python 3.9))
	$(MAKE) test-python PYTHON=$(COILPEN_TEST_OLDEST_PYTHON)
	$(CARGO) test --locked --workspace --test end_to_end -- --ignored oldest_python

test-ipykernel: $(TEST_TOOLS)/installed ## Compare a session's outputs with those of a real ipykernel
	COILPEN_TEST_IPYKERNEL_PYTHON=$(CURDIR)/$(TEST_TOOLS)/bin/python \
	  $(CARGO) test --locked --workspace --test end_to_end -- --ignored sessions::differential

test-forks: .tools/forks/installed ## Try which libraries the fork of a rollback breaks
	.tools/forks/bin/python -m pytest -m forks

test-as-root: ## Run the containment tests that need root
	$(CARGO) test --locked --workspace --test end_to_end -- --ignored as_root

test-container: ## Run pandas in an unprivileged container of the Docker image in COILPEN_TEST_IMAGE
	$(if $(COILPEN_TEST_IMAGE),,$(error Set COILPEN_TEST_IMAGE to an image with python3, pip and this host's glibc or newer))
	$(CARGO) build --locked --workspace
	sh tests/container/run.sh $(CARGO_TARGET_DIR)/debug/coilpen $(COILPEN_TEST_IMAGE)

bench-environments: ## Compare a pandas run in a named environment with one in default (PROFILE=dev for a debug build)
	$(CARGO) bench --locked --profile $(PROFILE) --bench environments

bench-budget: ## Compare the CPU time of shrinking 5 MB and 50 MB to the output budget
	$(CARGO) bench --locked --profile $(PROFILE) -p coilpen-gateway --bench budget

lint: lint-proto lint-python lint-rust ## Check the formatting, lints and types of everything

lint-rust:
	$(CARGO) fmt --all --check
	$(CARGO) clippy --locked --workspace --all-targets -- -D warnings

lint-python: $(LINT_TOOLS)/installed
	$(LINT_TOOLS)/bin/ruff check
	$(LINT_TOOLS)/bin/ruff format --check
	$(LINT_TOOLS)/bin/mypy

lint-proto: $(LINT_TOOLS)/installed
	cd proto && ../$(LINT_TOOLS)/bin/buf lint

fmt: $(LINT_TOOLS)/installed ## Format the Rust and the Python
	$(CARGO) fmt --all
	$(LINT_TOOLS)/bin/ruff check --select I --fix
	$(LINT_TOOLS)/bin/ruff format

dist: ## Pack a release binary into an archive in dist/
	$(CARGO) build --locked --release
	set -e; binary=$(CARGO_TARGET_DIR)/release/coilpen; \
	name=$$($$binary --version | tr ' ' -)-linux-$$(uname -m); \
	rm -rf dist/$$name; mkdir -p dist/$$name; \
	cp -R $$binary README.md LICENSE docs examples dist/$$name; \
	tar -C dist --owner=0 --group=0 -czf dist/$$name.tar.gz $$name; \
	rm -r dist/$$name; echo "Wrote dist/$$name.tar.gz"

$(LINT_TOOLS)/installed: PACKAGES := $(LINT_PACKAGES)
$(LINT_TOOLS)/installed: OLDEST := 10
$(TEST_TOOLS)/installed: PACKAGES := $(TEST_PACKAGES)
$(TEST_TOOLS)/installed: OLDEST := 9
.tools/forks/installed: PACKAGES := $(FORK_PACKAGES)
.tools/forks/installed: OLDEST := 10

.tools/%/installed: Makefile $(LAYER) $(READERS)
	@$(PYTHON) -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, $(OLDEST)))' || { \
	  echo "Installing $(PACKAGES) needs Python 3.$(OLDEST) or later with venv (python3-venv on Debian and Ubuntu)."; \
	  echo "To use another interpreter than $(PYTHON), add PYTHON=/path/to/python."; exit 1; } >&2
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check $(PACKAGES)
	@touch $@
