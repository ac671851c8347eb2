# Only the headers are needed, and FindJNI would ask for AWT too.
find_program(JAVAC javac HINTS ENV JAVA_HOME PATH_SUFFIXES bin REQUIRED)
file(REAL_PATH ${JAVAC} javac)
cmake_path(SET jdk_headers NORMALIZE ${javac}/../../include)
find_path(JNI_HEADERS jni.h HINTS ${jdk_headers} REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS jni/*.cc)
add_library(nearmost_jni MODULE ${sources})
target_include_directories(nearmost_jni SYSTEM PRIVATE ${JNI_HEADERS} ${JNI_HEADERS}/linux)
target_include_directories(nearmost_jni PRIVATE ../c)
target_link_libraries(nearmost_jni PRIVATE nearmost_c_objects)
nearmost_seal(nearmost_jni ${CMAKE_CURRENT_SOURCE_DIR}/jni/exports.map)
set_target_properties(nearmost_jni PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)

# pom.xml puts this folder in the jar.
set(folder ${CMAKE_CURRENT_BINARY_DIR}/resources/native/linux/${CMAKE_SYSTEM_PROCESSOR})
add_custom_command(TARGET nearmost_jni POST_BUILD VERBATIM
  COMMAND ${CMAKE_COMMAND} -DLIBRARY=$<TARGET_FILE:nearmost_jni> -DFOLDER=${folder}
    "-DSEARCH=${CMAKE_PREFIX_PATH}" -P ${PROJECT_SOURCE_DIR}/cmake/gather_libraries.cmake)
