# The headers, the static C++ library, the shared C one, and their CMake and pkg-config files.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(DIRECTORY include/ TYPE INCLUDE)
install(TARGETS nearmost nearmost_c)
set_target_properties(nearmost_c PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

# A program that links the static library links these too. One that we built is installed with us.
set(link_flags -pthread)
set(dependency_targets hwy::hwy roaring::roaring fmt::fmt CURL::libcurl)
set(dependency_names hwy roaring fmt curl)
foreach(target name IN ZIP_LISTS dependency_targets dependency_names)
  get_target_property(is_imported ${target} IMPORTED)
  if(is_imported)
    list(APPEND link_flags -L$<TARGET_FILE_DIR:${target}> -l${name})
  else()
    install(FILES $<TARGET_FILE:${target}> TYPE LIB RENAME libnearmost_${name}.a)
    list(APPEND link_flags -lnearmost_${name})
  endif()
endforeach()
list(APPEND link_flags ${URING_LDFLAGS})
list(JOIN link_flags " " link_flags)

# The installed files find the rest from their own place, so that the prefix may move.
file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
function(nearmost_install_filled template name folder)
  file(READ ${PROJECT_SOURCE_DIR}/cmake/${template} text)
  string(CONFIGURE "${text}" text @ONLY)
  file(GENERATE OUTPUT ${name} CONTENT "${text}")
  install(FILES ${PROJECT_BINARY_DIR}/${name} DESTINATION ${CMAKE_INSTALL_LIBDIR}/${folder})
endfunction()

nearmost_install_filled(nearmost-config.cmake.in nearmost-config.cmake cmake/nearmost)
write_basic_package_version_file(nearmost-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/nearmost-config-version.cmake
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/nearmost)

set(language C++20)
set(libraries "-lnearmost ${link_flags}")
nearmost_install_filled(nearmost.pc.in nearmost.pc pkgconfig)
set(language C)
set(libraries -lnearmost_c)
nearmost_install_filled(nearmost.pc.in nearmost-c.pc pkgconfig)
