# thermite_cuda_emulated: the CUDA back end, compiled for the CPU under AddressSanitizer.
find_library(BOOST_CONTEXT_LIBRARY NAMES libboost_context.a boost_context)
if(NOT BOOST_CONTEXT_LIBRARY)
  message(FATAL_ERROR "The tests need Boost.Context (libboost-context-dev). -DTHERMITE_TESTS=OFF builds without them.")
endif()

set(emulator_sources emulator.cpp kernels.cpp runtime.cpp threads.cpp)
list(TRANSFORM emulator_sources PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
add_library(thermite_cuda_emulated STATIC ${emulator_sources} ${cuda_host_sources})
target_link_libraries(thermite_cuda_emulated PUBLIC thermite_kernels PRIVATE ${BOOST_CONTEXT_LIBRARY})
target_link_options(thermite_cuda_emulated INTERFACE -fsanitize=address,alignment)

# For every source that holds a kernel. Stacks get no guards, since the sanitizer does not know the fibers'.
set(kernel_options -g1 -fsanitize=address,alignment -fno-sanitize-recover=all --param=asan-stack=0
  -fno-strict-aliasing -ffp-contract=off -fno-math-errno -Wno-unknown-pragmas)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  list(APPEND kernel_options -mf16c -mfma)
endif()
set_target_properties(thermite_cuda_emulated PROPERTIES KERNEL_OPTIONS "${kernel_options}")
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/kernels.cpp PROPERTIES COMPILE_OPTIONS "${kernel_options}")
target_compile_definitions(thermite_cuda_emulated PRIVATE THERMITE_EMULATED)
