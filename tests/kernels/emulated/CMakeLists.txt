add_executable(emulated_tests device_test.cpp emulator_test.cpp)
target_link_libraries(emulated_tests PRIVATE thermite_cuda_emulated GTest::gtest_main)
get_target_property(kernel_options thermite_cuda_emulated KERNEL_OPTIONS)
set_source_files_properties(emulator_test.cpp PROPERTIES
  COMPILE_OPTIONS "${kernel_options}" COMPILE_DEFINITIONS THERMITE_EMULATED)
gtest_discover_tests(emulated_tests DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES PROPERTIES TIMEOUT 600)

get_target_property(nvcc thermite_kernels NVCC)
if(nvcc)
  cmake_path(GET nvcc PARENT_PATH tools)
  get_target_property(objects thermite_kernels CUDA_OBJECTS)
  add_test(NAME Sass.KernelsKeepTheirLimits
    COMMAND python3 ${thermite_kernels_SOURCE_DIR}/cuda/sass_report.py --check --tools ${tools} ${objects})
endif()
