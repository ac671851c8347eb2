BIN := .venv/bin
SOURCES = $(shell find include src bindings tests examples bench \
  -name '*.cc' -o -name '*.c' -o -name '*.h' -o -name '*.java')
MAVEN := mvn --batch-mode --no-transfer-progress --file bindings/java/pom.xml
JOBS ?= $(shell nproc)
export PYTHONPATH := bindings/python

.PHONY: build demo jar test test-long lint format setup
.NOTPARALLEL:

build: setup
	cmake --preset release -DNEARMOST_WERROR=$(if $(CI),ON,OFF) --log-level=WARNING
	cmake --build --preset release --parallel $(JOBS) $(if $(TARGET),--target $(TARGET))

demo: TARGET = _core
demo: build
	$(BIN)/python examples/fashion_mnist.py

jar: TARGET = nearmost_jni
jar: build
	$(MAVEN) --quiet -Dmaven.test.skip install

test: build
	ctest --preset release --parallel $(JOBS) --progress
	$(MAVEN) package
	$(BIN)/pytest -q

test-long: test
	for program in build/release/tests/cpp/*_test; do \
	  $$program --gtest_also_run_disabled_tests --gtest_filter='*DISABLED_Long*' || exit; done
	$(BIN)/pytest -q -m long
	for preset in asan tsan; do \
	  cmake --preset $$preset && cmake --build --preset $$preset --parallel $(JOBS) && \
	  ctest --preset $$preset --parallel $(JOBS) || exit; done

# Maven compiles with -Xlint and -Werror. clang-tidy's count of ignored warnings would bury the rest.
lint: build
	@$(BIN)/clang-format --dry-run --Werror $(SOURCES)
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(MAVEN) --quiet test-compile
	@printf '%s\n' $(filter %.cc %.c,$(SOURCES)) | \
	  xargs -n 1 -P $(JOBS) $(BIN)/clang-tidy --quiet -p build/release >build/clang-tidy.log 2>&1; \
	  status=$$?; grep -vE '^[0-9]+ warnings? generated|Processing file' build/clang-tidy.log; \
	  exit $$status

format: setup
	$(BIN)/clang-format -i $(SOURCES)
	$(BIN)/ruff format
	$(BIN)/ruff check --fix

setup:
	@scripts/setup.sh
