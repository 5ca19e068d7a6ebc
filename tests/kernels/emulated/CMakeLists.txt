add_executable(emulated_tests device_test.cpp emulator_test.cpp model_test.cpp)
target_link_libraries(emulated_tests PRIVATE thermite_cuda_emulated tiny_model GTest::gtest_main)
get_target_property(kernel_options thermite_cuda_emulated KERNEL_OPTIONS)
set_source_files_properties(emulator_test.cpp PROPERTIES
  COMPILE_OPTIONS "${kernel_options}" COMPILE_DEFINITIONS THERMITE_EMULATED)
gtest_discover_tests(emulated_tests DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES PROPERTIES TIMEOUT 600)

get_target_property(nvcc thermite_kernels NVCC)
get_target_property(nvcc_flags thermite_kernels NVCC_FLAGS)
if(nvcc_flags MATCHES code=sm_60 AND nvcc_flags MATCHES code=sm_70)
  cmake_path(GET nvcc PARENT_PATH tools)
  get_target_property(objects thermite_kernels CUDA_OBJECTS)
  add_test(NAME Sass.KernelsKeepTheirLimits
    COMMAND python3 ${thermite_kernels_SOURCE_DIR}/cuda/sass_report.py --check --tools ${tools} ${objects})
endif()
add_test(NAME Sass.ReportFindsFaults COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/sass_report_test.py)
set_tests_properties(Sass.ReportFindsFaults PROPERTIES ENVIRONMENT PYTHONPATH=${thermite_kernels_SOURCE_DIR}/cuda)
