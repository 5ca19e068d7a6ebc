find_package(GTest REQUIRED)
include(GoogleTest)

add_compile_options($<$<CONFIG:Release>:-O1>) # Tests take longer to compile than to run.

add_library(test_support STATIC support/known_kit.cpp support/support.cpp)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test_support PRIVATE SOURCE_FOLDER="${PROJECT_SOURCE_DIR}" THERMITED="$<TARGET_FILE:thermited>")
target_link_libraries(test_support PUBLIC thermite_campaign GTest::gtest_main)
add_dependencies(test_support thermited)

# thermite_tests(FOLDER [ON_DEVICE | ON_ONE_CPU] SOURCES ...)
# Only tests that time something run alone, ON_DEVICE. Those that judge by exact scores take one CPU each.
set(one_cpu ${CMAKE_CURRENT_SOURCE_DIR}/one-cpu)
function(thermite_tests folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "ON_DEVICE;ON_ONE_CPU" "" "SOURCES")
  list(TRANSFORM arg_SOURCES PREPEND ${folder}/)
  add_executable(${folder}_tests ${arg_SOURCES})
  target_link_libraries(${folder}_tests PRIVATE test_support)
  thermite_precompile(${folder}_tests)
  if(arg_ON_ONE_CPU)
    set_target_properties(${folder}_tests PROPERTIES CROSSCOMPILING_EMULATOR ${one_cpu})
  endif()
  gtest_discover_tests(${folder}_tests DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
    PROPERTIES TIMEOUT 600 RUN_SERIAL ${arg_ON_DEVICE})
endfunction()

thermite_tests(base SOURCES base_test.cpp tree_changes_test.cpp)
thermite_tests(stats SOURCES bounds_test.cpp sequential_test_test.cpp simulation_test.cpp)
thermite_tests(kit SOURCES foreign_test.cpp manifest_test.cpp outputs_test.cpp pinned_kit_test.cpp)
thermite_tests(repo SOURCES patch_test.cpp repository_test.cpp)
thermite_tests(sandbox SOURCES box_test.cpp)
thermite_tests(judge ON_DEVICE SOURCES cheats_test.cpp increment_test.cpp judge_test.cpp layouts_test.cpp quality_test.cpp review_test.cpp)
include(sandbox/isolation.cmake)
include(judge/gpus.cmake)
thermite_tests(quotes SOURCES quotes_test.cpp)
thermite_tests(ledger SOURCES ledger_test.cpp listing_test.cpp)
thermite_tests(rig SOURCES devices_test.cpp)
thermite_tests(campaign SOURCES faults_test.cpp fleet_test.cpp large_lab_test.cpp lending_test.cpp pool_test.cpp scheduler_test.cpp)
thermite_tests(agents SOURCES lanes_test.cpp search_test.cpp simulation_test.cpp wire_test.cpp)
target_link_libraries(agents_tests PRIVATE thermite_agents)
thermite_tests(cli ON_DEVICE SOURCES cli_test.cpp)
thermite_tests(setup ON_ONE_CPU SOURCES ecosystems_test.cpp toolchain_test.cpp workload_test.cpp)
add_subdirectory(kernels)
add_subdirectory(fuzz)
thermite_tests(serving SOURCES reply_test.cpp)
target_link_libraries(serving_tests PRIVATE thermite_serving)
add_test(NAME Patterns COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/serving/patterns_test.py)
thermite_tests(http SOURCES message_test.cpp)
target_link_libraries(http_tests PRIVATE thermite_http)

# thermite_node_tests(SUITE FOLDER [LAUNCHER ...] TIMED names... UNTIMED names...)
set(may_skip ${CMAKE_CURRENT_SOURCE_DIR}/may-skip)
function(thermite_node_tests suite folder)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "LAUNCHER;TIMED;UNTIMED")
  foreach(name ${arg_TIMED} ${arg_UNTIMED})
    set(command ${arg_LAUNCHER} node --test ${name}.test.js)
    set(is_alone TRUE)
    if(name IN_LIST arg_UNTIMED)
      list(PREPEND command ${one_cpu})
      set(is_alone FALSE)
    endif()
    add_test(NAME ${suite}.${name} COMMAND ${may_skip} ${command} WORKING_DIRECTORY ${folder})
    set_tests_properties(${suite}.${name} PROPERTIES TIMEOUT 600 RUN_SERIAL ${is_alone} SKIP_RETURN_CODE 77
      ENVIRONMENT THERMITED=$<TARGET_FILE:thermited>)
  endforeach()
endfunction()
add_test(NAME Skipping.NeverHidesAFailure COMMAND sh -c
  [["$0" sh -c 'echo "SKIPPED: a part"; false'; [ $? = 1 ] && { "$0" echo "SKIPPED: all"; [ $? = 77 ]; }]] ${may_skip})

# The daemon is tested from outside, in Node, where the official MCP client is. scripts/test installs their packages.
thermite_node_tests(Daemon ${CMAKE_CURRENT_SOURCE_DIR}/daemon LAUNCHER ./small-disk
  TIMED abuse kernels package rigs running served-agents small-model
  UNTIMED access campaigns cli clis crash dashboard decisions follow gate gateway goals importing knowledge kubernetes lanes mcp
          profiles promises providers pull-request research review revisions roles runpod serving slurm ssh templates
          worth)

add_test(NAME Examples COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/examples/examples_test.py)
set_tests_properties(Examples PROPERTIES TIMEOUT 900 RUN_SERIAL TRUE ENVIRONMENT THERMITED=$<TARGET_FILE:thermited>)

add_test(NAME Quantisation COMMAND ${may_skip} ${one_cpu} python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/quantisation/quantisation_test.py)
set_tests_properties(Quantisation PROPERTIES TIMEOUT 600 RUN_SERIAL TRUE SKIP_RETURN_CODE 77
  ENVIRONMENT "THERMITED=$<TARGET_FILE:thermited>;WRITE_TINY_MODEL=$<TARGET_FILE:write_tiny_model>")

# The dashboard, in Chromium. Where the distribution has none to install, these are skipped.
thermite_node_tests(Browser ${PROJECT_SOURCE_DIR}/web/tests TIMED journey kernels
  UNTIMED decisions expiry finding follow forms knowledge machines modes pages profile pull-request served wins)

if(THERMITE_SANITIZE)
  add_test(NAME Sanitizer.NoReports COMMAND sh -c [[! grep -r '' "$0"]] ${sanitizer_reports})
  add_test(NAME Sanitizer.Reset COMMAND sh -c [[rm -rf "$0" && mkdir -m 1777 "$0"]] ${sanitizer_reports})
  get_directory_property(others TESTS)
  set_tests_properties(${others} PROPERTIES FIXTURES_REQUIRED sanitizer)
  set_tests_properties(Sanitizer.Reset PROPERTIES FIXTURES_REQUIRED "" FIXTURES_SETUP sanitizer)
  set_tests_properties(Sanitizer.NoReports PROPERTIES FIXTURES_REQUIRED "" FIXTURES_CLEANUP sanitizer)
  # Nobody ships such a build.
  set_tests_properties(Daemon.package PROPERTIES DISABLED TRUE)
endif()
