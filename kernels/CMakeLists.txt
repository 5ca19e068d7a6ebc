# The kernel library. It builds as part of Thermite, or alone: cmake -S kernels -B build-kernels
cmake_minimum_required(VERSION 3.25)
project(thermite_kernels VERSION 0.2.0 LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_CXX_STANDARD 20)
  set(CMAKE_CXX_EXTENSIONS OFF)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
  endif()
  include(../cmake/toolchain.cmake)
  option(THERMITE_TESTS "Build the tests" OFF)
endif()
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
find_package(Threads REQUIRED)
find_library(PCRE2_LIBRARY pcre2-8 REQUIRED)
cmake_path(GET PROJECT_SOURCE_DIR PARENT_PATH root)

add_library(thermite_kernels STATIC
  devices.cpp
  format/blocks.cpp format/codebooks.cpp format/gguf.cpp format/half.cpp format/random_tensor.cpp
  model/architecture.cpp model/assess.cpp model/batch.cpp model/drafter.cpp model/generate.cpp model/model.cpp
  model/network.cpp model/original.cpp model/placement.cpp model/session.cpp model/weights.cpp
  reference/host_device.cpp reference/reference_device.cpp
  text/splitter.cpp text/tokeniser.cpp
  trials/cases.cpp trials/catalogue.cpp trials/checks.cpp trials/timings.cpp)
add_library(thermite::kernels ALIAS thermite_kernels)
target_compile_features(thermite_kernels PUBLIC cxx_std_20)
target_include_directories(thermite_kernels PUBLIC
  $<BUILD_INTERFACE:${root}/include> $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(thermite_kernels PRIVATE Threads::Threads $<BUILD_INTERFACE:${PCRE2_LIBRARY}> $<INSTALL_INTERFACE:pcre2-8>)
set_target_properties(thermite_kernels PROPERTIES EXPORT_NAME kernels POSITION_INDEPENDENT_CODE ON)

include(cpu/cpu.cmake)
include(cuda/cuda.cmake)

add_executable(gemv_worker EXCLUDE_FROM_ALL workers/gemv_worker.cpp)
target_link_libraries(gemv_worker PRIVATE thermite_kernels)

# After installing: find_package(thermite_kernels), and link thermite::kernels.
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/thermite_kernels)
install(TARGETS thermite_kernels EXPORT thermite_kernels-targets COMPONENT kernels)
install(EXPORT thermite_kernels-targets NAMESPACE thermite:: DESTINATION ${package_folder} COMPONENT kernels)
write_basic_package_version_file(thermite_kernels-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES thermite_kernels-config.cmake ${PROJECT_BINARY_DIR}/thermite_kernels-config-version.cmake
  DESTINATION ${package_folder} COMPONENT kernels)
install(DIRECTORY ${root}/include/thermite TYPE INCLUDE COMPONENT kernels FILES_MATCHING PATTERN *.hpp)

if(PROJECT_IS_TOP_LEVEL AND THERMITE_TESTS)
  enable_testing()
  add_subdirectory(${root}/tests/kernels tests)
endif()
