find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_STRIP_TRAILING_WHITESPACE OUTPUT_VARIABLE nanobind_ROOT)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/*.cc)
nanobind_add_module(_core NB_SUPPRESS_WARNINGS NOSTRIP ${sources})
target_link_libraries(_core PRIVATE nearmost nearmost_internal Python::NumPy)

if(SKBUILD)
  install(TARGETS _core LIBRARY DESTINATION nearmost COMPONENT python)
else()
  # Beside the package's sources, so that PYTHONPATH=bindings/python finds it.
  set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/nearmost)
endif()
