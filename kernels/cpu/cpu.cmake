target_sources(thermite_kernels PRIVATE cpu/cpu_device.cpp cpu/mixture.cpp cpu/multiplier.cpp cpu/packed_matrix.cpp cpu/sampler.cpp cpu/thread_pool.cpp)

# thermite_cpu_loops(NAME FLAGS...): the inner loops, for one instruction set.
function(thermite_cpu_loops name)
  add_library(thermite_cpu_${name} OBJECT cpu/simd/loops.cpp)
  target_include_directories(thermite_cpu_${name} PRIVATE ${root}/include ${PROJECT_SOURCE_DIR})
  target_compile_definitions(thermite_cpu_${name} PRIVATE THERMITE_ISA=${name} THERMITE_ISA_NAME="${name}" THERMITE_LOOPS=${name}_loops)
  # Fusing only where the source says so keeps a column's bits the same in every batch.
  target_compile_options(thermite_cpu_${name} PRIVATE -O3 -ffp-contract=off -fno-math-errno -fno-strict-aliasing ${ARGN})
  # With the checks for undefined behaviour, GCC takes minutes to compile each. The generic loops have the same
  # source, and keep those checks.
  if(THERMITE_SANITIZE MATCHES undefined AND NOT name STREQUAL generic)
    target_compile_options(thermite_cpu_${name} PRIVATE -fno-sanitize=undefined)
  endif()
  # No branch in them can guide a fuzzer.
  if(THERMITE_SANITIZE MATCHES fuzzer)
    target_compile_options(thermite_cpu_${name} PRIVATE -fno-sanitize=fuzzer-no-link)
  endif()
  set_target_properties(thermite_cpu_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_sources(thermite_kernels PRIVATE $<TARGET_OBJECTS:thermite_cpu_${name}>)
endfunction()

thermite_cpu_loops(generic -O2)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  thermite_cpu_loops(avx2 -mavx2 -mfma -mf16c -mtune=haswell)
  set(avx512_flags -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni -mfma -mf16c)
  thermite_cpu_loops(avx512 ${avx512_flags})
  thermite_cpu_loops(avx512vbmi ${avx512_flags} -mavx512vbmi)
endif()
