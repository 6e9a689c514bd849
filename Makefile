# Each target sets up all that it needs in a virtual environment.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := scripts/install.sh $(BIN)/python
CPP := $(shell find src_cpp -name '*.cpp' -o -name '*.hpp')
# The wider SIMD levels compile the same kernels as the baseline.
SOURCES := $(filter-out %/avx2.cpp %/avx512.cpp,$(filter %.cpp,$(CPP)))
# As in setup.py, the bindings read pybind11 together.
BINDINGS := $(filter src_cpp/bindings/%,$(SOURCES))
TIDY := build/bindings.cpp $(filter-out $(BINDINGS),$(SOURCES))

.PHONY: demo test docs sanitize fuzz wheel installs platforms benchmark lint format clean

demo: $(VENV)/.built
	$(BIN)/python examples/digits.py

# Threads that spin while idle would slow the other test processes.
test: $(VENV)/.built $(VENV)/.test
	OMP_WAIT_POLICY=passive OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -n auto

# The site is build/site/index.html.
docs: $(VENV)/.built $(VENV)/.docs
	$(BIN)/python -m sphinx --quiet --fail-on-warning --fresh-env docs build/site

# LEVELS=all takes in the wider SIMD levels too.
sanitize: $(VENV)/.test $(VENV)/.lint
	scripts/sanitize.sh $(BIN)/python $(or $(LEVELS),baseline)

fuzz: $(VENV)/.built $(VENV)/.test
	$(BIN)/python -m fuzz --seconds $(or $(SECONDS_EACH),60)

wheel:
	scripts/wheel.sh $(PYTHON)

installs: wheel
	PYTHON=$(PYTHON) scripts/installs.sh $(ONLY)

platforms: $(VENV)/.built $(VENV)/.test
	$(INSTALL) pybind11
	scripts/platforms.sh $(BIN)/python $(ONLY)

benchmark: $(VENV)/.built $(VENV)/.benchmark
	$(BIN)/python -m benchmarks $(if $(DATA),--data $(DATA)) $(ONLY)

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/clang-format --dry-run --Werror $(CPP)
	mkdir -p build
	printf '#include "%s"  // NOLINT\n' $(BINDINGS:src_cpp/%=%) > build/bindings.cpp
	includes=$$($(BIN)/python -m pybind11 --includes | sed 's/-I/-isystem /g') && \
	printf '%s\n' $(TIDY) | xargs -P $$(getconf _NPROCESSORS_ONLN) -I FILE \
	    $(BIN)/clang-tidy --quiet FILE -- -std=c++17 -Isrc_cpp $$includes

format: $(VENV)/.lint
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(CPP)

clean:
	rm -rf $(VENV) build dist csim/*.so *.egg-info

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# Always by pip, as users build it.
$(VENV)/.built: setup.py pyproject.toml $(CPP) | $(BIN)/python
	CSIM_UV= $(INSTALL) --editable .
	touch $@

# The package's requirements and one extra's, without building the core.
$(VENV)/.test $(VENV)/.lint $(VENV)/.docs $(VENV)/.benchmark: $(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -c "import tomllib; own = tomllib.load(open('pyproject.toml', 'rb'))['project']; \
	    print(*own['dependencies'], *own['optional-dependencies']['$*'], sep='\n')" > $@.txt
	$(INSTALL) --requirement $@.txt
	touch $@
