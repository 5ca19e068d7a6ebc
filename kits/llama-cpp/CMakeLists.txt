cmake_minimum_required(VERSION 3.25)
project(llama_worker LANGUAGES C CXX)

set(BUILD_SHARED_LIBS OFF CACHE BOOL "")
add_subdirectory(/work llama EXCLUDE_FROM_ALL)
add_executable(worker worker.cpp)
target_compile_features(worker PRIVATE cxx_std_20)
target_include_directories(worker PRIVATE /mnt/judge)
target_link_libraries(worker PRIVATE llama)
