cmake_minimum_required(VERSION 3.25)
project(inference LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 20)

add_subdirectory(/work/kernels kernels)
add_executable(worker worker.cpp)
target_link_libraries(worker PRIVATE thermite::kernels)
