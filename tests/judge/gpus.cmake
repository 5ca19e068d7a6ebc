# Tests of GPUs and energy.
add_library(stand_in_nvml MODULE judge/stand_in_nvml.cpp)

target_compile_options(stand_in_nvml PRIVATE -fno-sanitize=all) # As the real one.
target_link_options(stand_in_nvml PRIVATE -fno-sanitize=all)

add_executable(gpu_tests judge/disturbance_test.cpp judge/energy_test.cpp judge/gpu_test.cpp judge/stand_in_machine.cpp)
target_link_libraries(gpu_tests PRIVATE test_support)
set_source_files_properties(judge/stand_in_machine.cpp PROPERTIES
  COMPILE_DEFINITIONS STAND_IN_LIBRARY="$<TARGET_FILE:stand_in_nvml>")
add_dependencies(gpu_tests stand_in_nvml)
thermite_precompile(gpu_tests)
gtest_discover_tests(gpu_tests DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES PROPERTIES TIMEOUT 600 RUN_SERIAL TRUE)
