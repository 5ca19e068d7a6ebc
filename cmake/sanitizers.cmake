# -DTHERMITE_SANITIZE=address,undefined and the like, as the presets set it. Tests start programs with an empty
# environment and ignore how some end, so the options are linked in, and reports go to a folder that the last test reads.
set(THERMITE_SANITIZE "" CACHE STRING "What -fsanitize= gets")
# A program makes that folder when it starts, so it lies where even a sandbox may write.
cmake_path(GET PROJECT_BINARY_DIR FILENAME build_name)
set(sanitizer_reports /tmp/thermite-${build_name}-reports)
if(THERMITE_SANITIZE)
  add_compile_options(-fsanitize=${THERMITE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${THERMITE_SANITIZE})
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # As a shared library beside AddressSanitizer's, it would ignore log_path.
    add_link_options(-static-libubsan -static-libasan)
  endif()
  set_source_files_properties(cmake/sanitizer_options.cpp PROPERTIES COMPILE_DEFINITIONS REPORTS="${sanitizer_reports}")
endif()
add_library(sanitizer_options OBJECT cmake/sanitizer_options.cpp)

# For every program that links this library.
function(thermite_report_findings target)
  if(THERMITE_SANITIZE AND NOT THERMITE_SANITIZE MATCHES fuzzer)
    target_link_libraries(${target} INTERFACE $<TARGET_OBJECTS:sanitizer_options>)
    add_dependencies(${target} sanitizer_options)
  endif()
endfunction()
