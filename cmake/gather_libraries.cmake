# Copies LIBRARY into FOLDER with the shared libraries that a system is unlikely to have, and lists
# them in libraries.txt. libcurl stays the system's, which knows its certificates and gets its fixes.
list(TRANSFORM SEARCH APPEND /lib)
file(GET_RUNTIME_DEPENDENCIES MODULES ${LIBRARY} DIRECTORIES ${SEARCH} RESOLVED_DEPENDENCIES_VAR needed
  PRE_INCLUDE_REGEXES "^lib(fmt|hwy|roaring|uring)\\." PRE_EXCLUDE_REGEXES ".")

file(REMOVE_RECURSE ${FOLDER})
file(MAKE_DIRECTORY ${FOLDER})
foreach(library ${LIBRARY} ${needed})
  cmake_path(GET library FILENAME name)
  file(COPY_FILE ${library} ${FOLDER}/${name})
  file(APPEND ${FOLDER}/libraries.txt "${name}\n")
endforeach()
