# Defines strew::atomics, whose headers are in `folder`/strew/atomics. Further arguments go to
# add_library. It is an imported target, so a project that links to it can still be exported.
function(strew_add_atomics folder)
  if(TARGET strew::atomics)
    return()
  endif()
  add_library(strew::atomics INTERFACE IMPORTED ${ARGN})
  set_target_properties(strew::atomics PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${folder}"
    INTERFACE_COMPILE_FEATURES cxx_std_17
    INTERFACE_COMPILE_OPTIONS "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:--expt-relaxed-constexpr>")
endfunction()
