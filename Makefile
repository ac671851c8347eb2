BIN := .venv/bin
CXX_FILES = $(shell find include src bindings tests examples -name '*.cc' -o -name '*.h')
JOBS ?= $(shell nproc)
export PYTHONPATH := bindings/python

.PHONY: build demo test test-long lint format setup
.NOTPARALLEL:

build: setup
	cmake --preset release -DNEARMOST_WERROR=$(if $(CI),ON,OFF) --log-level=WARNING
	cmake --build --preset release --parallel $(JOBS) $(if $(TARGET),--target $(TARGET))

demo: TARGET = _core
demo: build
	$(BIN)/python examples/fashion_mnist.py

test: build
	ctest --preset release --parallel $(JOBS) --progress
	$(BIN)/pytest -q

test-long: test
	for program in build/release/tests/cpp/*_test; do \
	  $$program --gtest_also_run_disabled_tests --gtest_filter='*DISABLED_Long*' || exit; done
	$(BIN)/pytest -q -m long
	for preset in asan tsan; do \
	  cmake --preset $$preset && cmake --build --preset $$preset --parallel $(JOBS) && \
	  ctest --preset $$preset --parallel $(JOBS) || exit; done

lint: build
	@$(BIN)/clang-format --dry-run --Werror $(CXX_FILES)
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	@printf '%s\n' $(filter %.cc,$(CXX_FILES)) | xargs -n 1 -P $(JOBS) $(BIN)/clang-tidy --quiet -p build/release

format: setup
	$(BIN)/clang-format -i $(CXX_FILES)
	$(BIN)/ruff format
	$(BIN)/ruff check --fix

setup:
	@scripts/setup.sh
