cmake_minimum_required(VERSION 3.24)
project(consumer CXX)

if(STREW_URL)
  include(FetchContent)
  FetchContent_Declare(strew URL "${STREW_URL}")
  FetchContent_MakeAvailable(strew)
else()
  add_subdirectory(vendored)
endif()

add_executable(only_atomics only_atomics.cc)
target_link_libraries(only_atomics PRIVATE strew::atomics)

# A library that passes the atomics on to its own users can still be exported.
add_library(passes_on INTERFACE)
target_link_libraries(passes_on INTERFACE strew::atomics)
install(TARGETS passes_on EXPORT consumer)
install(EXPORT consumer DESTINATION lib/cmake/consumer)

include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
  add_executable(kernel kernel.cu)
  target_link_libraries(kernel PRIVATE strew::atomics)
endif()
