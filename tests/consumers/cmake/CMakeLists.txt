cmake_minimum_required(VERSION 3.18)
project(consumer C CXX)

find_package(strew 0.1 REQUIRED)

add_executable(program program.cc)
target_link_libraries(program PRIVATE strew::ops)

add_executable(c_program main.c)
target_link_libraries(c_program PRIVATE strew::ops)

include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
  add_executable(kernel kernel.cu)
  target_link_libraries(kernel PRIVATE strew::atomics)
endif()
