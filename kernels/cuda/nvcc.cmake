# Finds nvcc and compiles with it. CMake's own CUDA language is not used: it would have to be enabled by the topmost
# project, and it ends the configuration when it meets an nvcc that cannot target these GPUs.

if(NOT CMAKE_CUDA_HOST_COMPILER)
  set(CMAKE_CUDA_HOST_COMPILER ${CMAKE_CXX_COMPILER})
endif()

set(common_nvcc_flags -ccbin ${CMAKE_CUDA_HOST_COMPILER} -std=c++20 -O2 -fmad=false -Wno-deprecated-gpu-targets
  -Xcompiler=-fPIC,-Wall,-Wextra,-Wshadow,-Wno-missing-field-initializers)
if(CMAKE_COMPILE_WARNING_AS_ERROR)
  list(APPEND common_nvcc_flags -Werror=all-warnings)
endif()

# Sets `architectures` and `code_flags` for this nvcc: those of CMAKE_CUDA_ARCHITECTURES, or all that it can target.
function(thermite_choose_architectures nvcc)
  set(flags)
  if(CMAKE_CUDA_ARCHITECTURES)
    set(chosen ${CMAKE_CUDA_ARCHITECTURES})
    foreach(architecture IN LISTS chosen)
      if(NOT architecture MATCHES "^([0-9]+)(-real|-virtual)?$")
        message(FATAL_ERROR "CMAKE_CUDA_ARCHITECTURES takes entries such as 70, 70-real and 70-virtual, not ${architecture}")
      endif()
      if(NOT CMAKE_MATCH_2 STREQUAL -virtual)
        list(APPEND flags -gencode=arch=compute_${CMAKE_MATCH_1},code=sm_${CMAKE_MATCH_1})
      endif()
      if(NOT CMAKE_MATCH_2 STREQUAL -real)
        list(APPEND flags -gencode=arch=compute_${CMAKE_MATCH_1},code=compute_${CMAKE_MATCH_1})
      endif()
    endforeach()
  else()
    # The first that it has of each generation, which serves the rest of that. CUDA 13 starts at 75.
    execute_process(COMMAND ${nvcc} --list-gpu-code OUTPUT_VARIABLE offered ERROR_QUIET)
    set(chosen)
    foreach(generation 6 7 8 9)
      if(offered MATCHES "sm_(${generation}[0-9])\n")
        list(APPEND chosen ${CMAKE_MATCH_1})
      endif()
    endforeach()
    # All come from the oldest one's PTX, which takes most of the time to make. The driver compiles it for later GPUs.
    string(REGEX MATCH "^[0-9]+" oldest "${chosen}")
    list(TRANSFORM chosen PREPEND -gencode=arch=compute_${oldest},code=sm_ OUTPUT_VARIABLE flags)
    list(APPEND flags -gencode=arch=compute_${oldest},code=compute_${oldest})
  endif()
  set(architectures ${chosen} PARENT_SCOPE)
  set(code_flags ${flags} PARENT_SCOPE)
endfunction()

# Of the compilers that work, takes the one that reaches the oldest GPUs. Sets THERMITE_NVCC, nvcc_flags,
# nvcc_architectures, and the cudart_include and cudart_library beside it.
function(thermite_find_nvcc)
  if(CMAKE_CUDA_COMPILER)
    find_program(candidates ${CMAKE_CUDA_COMPILER} NO_CACHE)
    if(NOT candidates)
      message(FATAL_ERROR "There is no ${CMAKE_CUDA_COMPILER}")
    endif()
  else()
    find_program(on_path nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATH_SUFFIXES bin NO_CACHE)
    file(GLOB candidates /usr/local/cuda*/bin/nvcc /opt/cuda*/bin/nvcc /usr/bin/nvcc)
    if(on_path)
      list(PREPEND candidates ${on_path})
    endif()
  endif()

  set(found_nvcc)
  set(complaints)
  foreach(nvcc IN LISTS candidates)
    thermite_choose_architectures(${nvcc})
    string(REGEX MATCH "^[0-9]+" oldest "${architectures}")
    if(found_nvcc AND NOT oldest LESS found_oldest)
      continue()
    endif()
    # It refuses an architecture or a host compiler as early as this.
    execute_process(COMMAND ${nvcc} ${common_nvcc_flags} ${code_flags} -M -x cu /dev/null
      RESULT_VARIABLE failed OUTPUT_QUIET ERROR_VARIABLE complaint)
    if(failed)
      string(APPEND complaints "\n${nvcc} says: ${complaint}")
      continue()
    endif()
    set(found_nvcc ${nvcc})
    set(found_oldest ${oldest})
    set(nvcc_flags ${common_nvcc_flags} ${code_flags} PARENT_SCOPE)
    set(nvcc_architectures ${architectures} PARENT_SCOPE)
  endforeach()
  if(NOT found_nvcc)
    if(complaints)
      message(WARNING "Building without CUDA, which takes CUDA 12 or later.${complaints}")
    endif()
    return()
  endif()

  # It may be a script that starts the real one, which says where it is.
  execute_process(COMMAND ${found_nvcc} ${common_nvcc_flags} --dryrun -c -x cu /dev/null OUTPUT_QUIET ERROR_VARIABLE plan)
  string(REGEX MATCH "_HERE_=([^\n]*)" ignored "${plan}")
  file(REAL_PATH "${CMAKE_MATCH_1}/nvcc" real_nvcc)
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
