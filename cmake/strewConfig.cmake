# Defines strew::atomics, which is only headers, and strew::ops, the C++ and C API.
if(TARGET strew::ops)
  return()
endif()

get_filename_component(_strew_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

include("${CMAKE_CURRENT_LIST_DIR}/atomics.cmake")
strew_add_atomics("${_strew_prefix}/include")

add_library(strew::ops SHARED IMPORTED)
set_target_properties(strew::ops PROPERTIES
  IMPORTED_LOCATION "${_strew_prefix}/lib/libstrew.so"
  IMPORTED_SONAME libstrew.so
  INTERFACE_INCLUDE_DIRECTORIES "${_strew_prefix}/include"
  INTERFACE_LINK_LIBRARIES strew::atomics)

unset(_strew_prefix)
