# thermite_library(NAME SOURCES ... [USES folders...] [LINKS third-party targets...])
# One static library per folder of src/. A folder can call only what it lists under USES.
function(thermite_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES;LINKS")
  add_library(thermite_${name} STATIC ${arg_SOURCES})
  target_include_directories(thermite_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  list(TRANSFORM arg_USES PREPEND thermite_)
  target_link_libraries(thermite_${name} PUBLIC ${arg_USES} fmt::fmt PRIVATE ${arg_LINKS})
  thermite_precompile(thermite_${name})
endfunction()

# Most of a file's time goes to headers and templates that its neighbours have too. Sharing them hides a missing
# include, which a build without this finds.
option(THERMITE_PRECOMPILE "Precompile the common headers, and compile each folder's files in batches" OFF)
if(THERMITE_PRECOMPILE)
  # Targets of their own, because GCC refuses the header wherever one of its macros is missing. From version 13 on, it
  # also refuses one of another level of optimisation.
  file(CONFIGURE OUTPUT precompiled.cpp CONTENT "")
  foreach(target thermite_precompiled thermite_precompiled_o1)
    add_library(${target} OBJECT ${PROJECT_BINARY_DIR}/precompiled.cpp)
    target_link_libraries(${target} PRIVATE fmt::fmt)
    target_precompile_headers(${target} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/precompiled.hpp)
  endforeach()
  target_compile_options(thermite_precompiled_o1 PRIVATE $<$<CONFIG:Release>:-O1>)
endif()
function(thermite_precompile target)
  # These mostly wait for other programs, and take a third less time to compile so. GCC then doubts every std::optional.
  if(target MATCHES "^thermite(d|_agents|_hardware|_judge|_kit|_rig|_serving|_setup)$")
    target_compile_options(${target} PRIVATE "$<$<CONFIG:Release>:-O1;-Wno-maybe-uninitialized>")
  endif()
  if(THERMITE_PRECOMPILE)
    get_target_property(options ${target} COMPILE_OPTIONS)
    if(options MATCHES "-O1")
      target_precompile_headers(${target} REUSE_FROM thermite_precompiled_o1)
    else()
      target_precompile_headers(${target} REUSE_FROM thermite_precompiled)
    endif()
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12)
    # GCC takes each file of a batch for a header.
    target_compile_options(${target} PRIVATE -Wno-subobject-linkage)
  endif()
endfunction()

# thermite_embed(TARGET SYMBOL FILE [DEPENDS...])
# Links a file's bytes into a target, as `std::string_view thermite::embedded::SYMBOL()`, which the target's own
# "embedded.hpp" declares.
function(thermite_embed target symbol file)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/embedded_${symbol}.cpp)
  set(script ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
  add_custom_command(
    OUTPUT ${source}
    COMMAND ${CMAKE_COMMAND} -DSYMBOL=${symbol} -DINPUT=${file} -DOUTPUT=${source} -P ${script}
    DEPENDS ${file} ${script} ${ARGN}
    VERBATIM)
  target_sources(${target} PRIVATE ${source})
  get_property(has_header TARGET ${target} PROPERTY THERMITE_EMBEDDED SET)
  set_property(TARGET ${target} APPEND PROPERTY THERMITE_EMBEDDED "std::string_view ${symbol}()")
  if(NOT has_header)
    target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
    file(GENERATE OUTPUT embedded.hpp CONTENT "#pragma once
#include <string_view>
namespace thermite::embedded { $<TARGET_PROPERTY:${target},THERMITE_EMBEDDED>; }
")
  endif()
  set_source_files_properties(${source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)
endfunction()
