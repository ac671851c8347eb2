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
  gtest_discover_tests(${folder}_test DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 600)
endforeach()

add_executable(quickstart ${PROJECT_SOURCE_DIR}/examples/quickstart.cc)
target_link_libraries(quickstart PRIVATE nearmost::nearmost)
add_test(NAME Example.Quickstart COMMAND quickstart)
set_tests_properties(Example.Quickstart PROPERTIES PASS_REGULAR_EXPRESSION "^42 0\n")
