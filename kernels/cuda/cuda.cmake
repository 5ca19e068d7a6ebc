target_sources(thermite_kernels PRIVATE ${CMAKE_CURRENT_LIST_DIR}/without_cuda.cpp)
