cmake_minimum_required(VERSION 3.25)
project(thermite VERSION 0.2.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(cmake/toolchain.cmake)
include(cmake/sanitizers.cmake)
include(cmake/dependencies.cmake)
include(cmake/library.cmake)
include(cmake/dashboard.cmake)

option(THERMITE_TESTS "Build the tests" ON)

# Where scripts/setup-kernels puts it.
if(NOT CMAKE_CUDA_COMPILER AND EXISTS ${PROJECT_SOURCE_DIR}/build/tools/cuda/installed)
  set(CMAKE_CUDA_COMPILER ${PROJECT_SOURCE_DIR}/build/tools/cuda/bin/nvcc)
endif()
add_subdirectory(kernels)
foreach(folder base stats kit repo sandbox layout hardware quotes judge setup ledger rig campaign http serving agents api cli)
  add_subdirectory(src/${folder})
endforeach()

add_subdirectory(bench)
include(cmake/package.cmake)

if(THERMITE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
