# Adds the CUDA back end to thermite_kernels, and with the tests, its emulated twin.
option(THERMITE_CUDA "Build the CUDA kernels, if there is an nvcc for them" ON)

set(cuda_host_sources device.cpp multiply.cpp queue.cpp repack.cpp sequence.cpp tables.cpp)
list(TRANSFORM cuda_host_sources PREPEND ${CMAKE_CURRENT_LIST_DIR}/)

if(THERMITE_CUDA)
  include(${CMAKE_CURRENT_LIST_DIR}/nvcc.cmake)
  thermite_find_nvcc()
endif()

if(THERMITE_NVCC)
  message(STATUS "CUDA kernels for ${nvcc_architectures}, with ${THERMITE_NVCC}")
  thermite_add_cuda_source(thermite_kernels multiply_kernels.cu)
  thermite_add_cuda_source(thermite_kernels layer_kernels.cu)
  target_sources(thermite_kernels PRIVATE ${cuda_host_sources} ${CMAKE_CURRENT_LIST_DIR}/with_cuda.cpp)
  target_include_directories(thermite_kernels SYSTEM PRIVATE ${cudart_include})
  # An installed library brings the runtime that it was built with.
  file(REAL_PATH ${cudart_library} cudart_archive)
  install(FILES ${cudart_archive} DESTINATION ${CMAKE_INSTALL_LIBDIR}/thermite COMPONENT kernels)
  target_link_libraries(thermite_kernels PRIVATE $<BUILD_INTERFACE:${cudart_library}>
    $<INSTALL_INTERFACE:$<INSTALL_PREFIX>/${CMAKE_INSTALL_LIBDIR}/thermite/libcudart_static.a> ${CMAKE_DL_LIBS} rt)
  set_target_properties(thermite_kernels PROPERTIES NVCC ${THERMITE_NVCC} NVCC_FLAGS "${nvcc_flags}")
else()
  target_sources(thermite_kernels PRIVATE ${CMAKE_CURRENT_LIST_DIR}/without_cuda.cpp)
endif()

# The emulator needs AddressSanitizer, which rules out ThreadSanitizer.
if(THERMITE_TESTS AND NOT THERMITE_SANITIZE MATCHES thread)
  include(${CMAKE_CURRENT_LIST_DIR}/emulator/emulator.cmake)
endif()
