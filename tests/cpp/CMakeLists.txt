# One test program for each folder here, so that a change rebuilds and reruns only its own.
include(GoogleTest)

add_library(test_support STATIC support.cc)
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC nearmost nearmost_internal hwy::hwy GTest::gmock_main)
# Tests spend their time in the library, and optimising them would double the build.
target_compile_options(test_support PUBLIC $<$<CONFIG:Release>:-O0>)

file(GLOB sources CONFIGURE_DEPENDS */*.cc)
list(TRANSFORM sources REPLACE ".*/([^/]+)/[^/]+$" "\\1" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
foreach(folder ${folders})
  file(GLOB own ${folder}/*.cc)
  add_executable(${folder}_test ${own})
  target_link_libraries(${folder}_test PRIVATE test_support)
  gtest_discover_tests(${folder}_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
    PROPERTIES TIMEOUT 600 LABELS ${folder}_test)
endforeach()

target_link_libraries(c_test PRIVATE nearmost::c)
target_sources(index_test PRIVATE allocations.cc)
target_sources(collection_test PRIVATE allocations.cc)

target_compile_definitions(fuzz_test PRIVATE
  NEARMOST_FUZZ_FINDINGS="${CMAKE_CURRENT_SOURCE_DIR}/fuzz/findings")
if(NEARMOST_SANITIZE MATCHES fuzzer)
  file(GLOB own fuzz/*targets.cc fuzz/entry.cc)
  add_executable(fuzzer ${own})
  target_link_libraries(fuzzer PRIVATE test_support)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()

add_executable(quickstart ${PROJECT_SOURCE_DIR}/examples/quickstart.cc)
target_link_libraries(quickstart PRIVATE nearmost::nearmost)
add_test(NAME Example.Quickstart COMMAND quickstart)
set_tests_properties(Example.Quickstart PROPERTIES PASS_REGULAR_EXPRESSION "^42 0\n")

function(nearmost_c_program name source)
  add_executable(${name} ${PROJECT_SOURCE_DIR}/${source})
  target_link_libraries(${name} PRIVATE nearmost::c m)
  set_target_properties(${name} PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
  target_compile_options(${name} PRIVATE -Wall -Wextra -Wpedantic $<$<BOOL:${NEARMOST_WERROR}>:-Werror>)
endfunction()

# Tests in tests/python run these.
nearmost_c_program(c_quickstart examples/c/quickstart.c)
nearmost_c_program(c_books examples/c/books.c)
nearmost_c_program(c_crossing tests/languages/crossing.c)
nearmost_c_program(c_exchange tests/languages/exchange.c)

# For bench/suites/java.py.
add_executable(timer ${PROJECT_SOURCE_DIR}/bench/timers/timer.cc)
target_link_libraries(timer PRIVATE nearmost::nearmost)

# For bench/suites/kernels.py.
add_executable(kernel_timer ${PROJECT_SOURCE_DIR}/bench/timers/kernels.cc
  ${PROJECT_SOURCE_DIR}/bench/timers/peak.cc)
target_include_directories(kernel_timer PRIVATE ${PROJECT_SOURCE_DIR}/bench/timers)
target_link_libraries(kernel_timer PRIVATE nearmost nearmost_internal hwy::hwy)
