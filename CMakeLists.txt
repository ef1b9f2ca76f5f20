# Gives strew::atomics to FetchContent and add_subdirectory. Bazel builds the ops, and a CMake project
# takes those from the archive: see docs/dependency.md.
cmake_minimum_required(VERSION 3.18...3.31)
project(strew LANGUAGES NONE)

# The headers include each other as strew/atomics/<file>, whatever this folder is called.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/include/strew")
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/atomics" "${PROJECT_BINARY_DIR}/include/strew/atomics" SYMBOLIC)

include(cmake/atomics.cmake)
strew_add_atomics("${PROJECT_BINARY_DIR}/include" GLOBAL)
