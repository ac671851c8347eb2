BIN := .venv/bin
SOURCES = $(shell find include src bindings tests examples bench \
  -name '*.cc' -o -name '*.c' -o -name '*.h' -o -name '*.java')
MAVEN := mvn --batch-mode --no-transfer-progress --file bindings/java/pom.xml
CONFIGURE = -DNEARMOST_WERROR=$(if $(CI),ON,OFF) --log-level=WARNING
JOBS ?= $(shell nproc)
FUZZ_TARGETS ?= container paimon roaring manifest log documents invert filter
# The test programs that check kernels, and those that need CRoaring.
KERNEL_TESTS := kernels_test compressed_test sparse_test
FILTER_TESTS := index_test c_test
# Runs the tests of the programs $(2) in the build folder $(1).
run_tests = ctest --test-dir $(1) --parallel $(JOBS) --output-on-failure --no-tests=error \
  --label-regex "$$(echo $(2) | tr ' ' '|')"
export PYTHONPATH := bindings/python

.PHONY: build demo jar wheel test test-long test-emulated test-newest fuzz lint format setup
.NOTPARALLEL:

build: setup
	cmake --preset release $(CONFIGURE)
	cmake --build --preset release --parallel $(JOBS) $(if $(TARGET),--target $(TARGET))

demo: TARGET = _core
demo: build
	$(BIN)/python examples/fashion_mnist.py

jar: TARGET = nearmost_jni
jar: build
	$(MAVEN) --quiet -Dmaven.test.skip install

wheel: setup
	scripts/wheel.sh dist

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

test-emulated: PACKAGES = g++-aarch64-linux-gnu qemu-user
test-emulated: TARGET = _core nearmost_jni c_crossing
test-emulated: build
	$(MAVEN) --quiet -Dmaven.test.skip package
	scripts/arm-libraries.sh build/arm-libraries
	cmake --preset arm --log-level=WARNING
	cmake --build build/arm --parallel $(JOBS) --target $(KERNEL_TESTS) c_crossing
	$(call run_tests,build/arm,$(KERNEL_TESTS))
	$(BIN)/pytest -q -m emulated

# With the flags of the main build, ccache has every file that includes neither library.
test-newest: setup
	@command -v micromamba >/dev/null || { echo 'This needs micromamba on the PATH.'; exit 1; }
	micromamba create --quiet --yes --prefix $(CURDIR)/build/newest-libraries \
	  --override-channels --channel conda-forge libhwy croaring
	cmake --preset newest $(CONFIGURE)
	cmake --build build/newest --parallel $(JOBS) --target $(KERNEL_TESTS) $(FILTER_TESTS)
	$(call run_tests,build/newest,$(KERNEL_TESTS) $(FILTER_TESTS))

fuzz: PACKAGES = clang-16 libclang-rt-16-dev
fuzz: setup
	cmake --preset fuzz --log-level=WARNING
	cmake --build build/fuzz --parallel $(JOBS) --target fuzzer
	scripts/fuzz.sh $(FUZZ_TARGETS)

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
	@scripts/setup.sh $(PACKAGES)
