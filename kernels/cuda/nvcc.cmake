# Finds nvcc and compiles with it. CMake's own CUDA language is not used: it would have to be enabled by the topmost
# project, and it ends the configuration when it meets an nvcc that cannot target these GPUs.

if(NOT CMAKE_CUDA_ARCHITECTURES)
  # Each serves its whole generation. For later ones, the driver compiles the PTX of 70.
  set(CMAKE_CUDA_ARCHITECTURES 60-real 70 80-real 90-real)
endif()
if(NOT CMAKE_CUDA_HOST_COMPILER)
  set(CMAKE_CUDA_HOST_COMPILER ${CMAKE_CXX_COMPILER})
endif()

set(nvcc_flags -ccbin ${CMAKE_CUDA_HOST_COMPILER} -std=c++20 -O2 -fmad=false -Wno-deprecated-gpu-targets
  -Xcompiler=-fPIC,-Wall,-Wextra,-Wshadow,-Wno-missing-field-initializers)
if(CMAKE_COMPILE_WARNING_AS_ERROR)
  list(APPEND nvcc_flags -Werror=all-warnings)
endif()
foreach(architecture IN LISTS CMAKE_CUDA_ARCHITECTURES)
  if(NOT architecture MATCHES "^([0-9]+)(-real|-virtual)?$")
    message(FATAL_ERROR "CMAKE_CUDA_ARCHITECTURES takes entries such as 70, 70-real and 70-virtual, not ${architecture}")
  endif()
  if(NOT CMAKE_MATCH_2 STREQUAL -virtual)
    list(APPEND nvcc_flags -gencode=arch=compute_${CMAKE_MATCH_1},code=sm_${CMAKE_MATCH_1})
  endif()
  if(NOT CMAKE_MATCH_2 STREQUAL -real)
    list(APPEND nvcc_flags -gencode=arch=compute_${CMAKE_MATCH_1},code=compute_${CMAKE_MATCH_1})
  endif()
endforeach()

# Sets THERMITE_NVCC, and the cudart_include and cudart_library beside it, if there is an nvcc that takes these flags.
function(thermite_find_nvcc)
  if(CMAKE_CUDA_COMPILER)
    set(nvcc ${CMAKE_CUDA_COMPILER})
    find_program(found_nvcc ${nvcc} NO_CACHE)
  else()
    set(nvcc nvcc)
    find_program(found_nvcc nvcc PATHS /usr/local/cuda-12/bin /usr/local/cuda/bin NO_CACHE)
  endif()
  if(NOT found_nvcc)
    if(CMAKE_CUDA_COMPILER)
      message(FATAL_ERROR "There is no ${nvcc}")
    endif()
    return()
  endif()

  # It refuses an architecture or a host compiler as early as this.
  execute_process(COMMAND ${found_nvcc} ${nvcc_flags} -M -x cu /dev/null
    RESULT_VARIABLE failed OUTPUT_QUIET ERROR_VARIABLE complaint)
  if(failed)
    message(WARNING "Building without CUDA. It takes CUDA 12, and ${found_nvcc} says: ${complaint}")
    return()
  endif()

  file(REAL_PATH ${found_nvcc} real_nvcc)
  cmake_path(GET real_nvcc PARENT_PATH bin)
  file(GLOB targets ${bin}/../targets/*)
  find_path(found_include cuda_runtime.h HINTS ${bin}/.. ${targets} PATH_SUFFIXES include NO_CACHE REQUIRED)
  find_library(found_library libcudart_static.a HINTS ${bin}/.. ${targets} PATH_SUFFIXES lib64 lib NO_CACHE REQUIRED)
  set(THERMITE_NVCC ${found_nvcc} PARENT_SCOPE)
  set(cudart_include ${found_include} PARENT_SCOPE)
  set(cudart_library ${found_library} PARENT_SCOPE)
endfunction()

# Adds a .cu file of this folder to a target, and its object to the target's CUDA_OBJECTS property.
function(thermite_add_cuda_source target name)
  set(source ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${name})
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
  cmake_path(GET CMAKE_CURRENT_FUNCTION_LIST_DIR PARENT_PATH kernels)
  cmake_path(GET kernels PARENT_PATH top)
  add_custom_command(
    OUTPUT ${object}
    COMMAND ${THERMITE_NVCC} ${nvcc_flags} -I${top}/include -I${kernels} -MD -MF ${object}.d -c ${source} -o ${object}
    DEPENDS ${source}
    DEPFILE ${object}.d
    COMMENT "Building CUDA object ${name}.o"
    VERBATIM)
  target_sources(${target} PRIVATE ${object})
  set_property(TARGET ${target} APPEND PROPERTY CUDA_OBJECTS ${object})
endfunction()
