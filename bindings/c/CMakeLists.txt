file(GLOB sources CONFIGURE_DEPENDS *.cc)
# The Java binding links these too.
add_library(nearmost_c_objects OBJECT ${sources})
target_link_libraries(nearmost_c_objects PUBLIC nearmost nearmost_internal)
set_property(SOURCE index.cc PROPERTY COMPILE_DEFINITIONS NEARMOST_VERSION="${PROJECT_VERSION}")
# It only passes arguments on, so more would cost build time and gain nothing.
target_compile_options(nearmost_c_objects PUBLIC $<$<CONFIG:Release>:-O1>)

# Makes a shared library export only what `map` lists. It is never unloaded, since the pool's
# threads stay in it.
function(nearmost_seal target map)
  target_link_options(${target} PRIVATE LINKER:--version-script=${map},-z,nodelete)
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${map})
endfunction()

add_library(nearmost_c SHARED)
add_library(nearmost::c ALIAS nearmost_c)
target_link_libraries(nearmost_c PRIVATE nearmost_c_objects)
target_include_directories(nearmost_c INTERFACE ${PROJECT_SOURCE_DIR}/include)
set_target_properties(nearmost_c PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
nearmost_seal(nearmost_c ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
