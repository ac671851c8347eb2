cmake_minimum_required(VERSION 3.22)
project(nearmost VERSION 0.1.0 LANGUAGES C CXX)

option(NEARMOST_TESTS "Build the tests and the examples" OFF)
option(NEARMOST_PYTHON "Build the Python module" OFF)
option(NEARMOST_WERROR "Treat warnings as errors" OFF)
set(NEARMOST_SANITIZE "" CACHE STRING "A value for -fsanitize=")

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
endif()
if(NEARMOST_SANITIZE)
  add_compile_options(-fsanitize=${NEARMOST_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${NEARMOST_SANITIZE})
endif()

include(cmake/dependencies.cmake)

# What our own code, tests and bindings included, is compiled with.
add_library(nearmost_internal INTERFACE)
target_include_directories(nearmost_internal INTERFACE src)
target_link_libraries(nearmost_internal INTERFACE fmt::fmt)
# Fused multiply-adds are written out where they are wanted, so that results are repeatable.
target_compile_options(nearmost_internal INTERFACE
  -ffp-contract=off -fno-math-errno -Wall -Wextra $<$<BOOL:${NEARMOST_WERROR}>:-Werror>)

file(GLOB_RECURSE nearmost_sources CONFIGURE_DEPENDS src/*.cc)
add_library(nearmost STATIC ${nearmost_sources})
add_library(nearmost::nearmost ALIAS nearmost)
target_compile_features(nearmost PUBLIC cxx_std_20)
target_include_directories(nearmost PUBLIC include)
target_link_libraries(nearmost PRIVATE
  nearmost_internal nearmost_xxhash hwy::hwy roaring::roaring Eigen3::Eigen
  nlohmann_json::nlohmann_json CURL::libcurl Threads::Threads)
if(URING_FOUND)
  target_link_libraries(nearmost PRIVATE PkgConfig::URING)
  set_property(SOURCE src/io/ring.cc APPEND PROPERTY COMPILE_DEFINITIONS NEARMOST_URING)
endif()

if(NEARMOST_PYTHON)
  add_subdirectory(bindings/python)
endif()
if(NEARMOST_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
