# The program behind scripts/gpu-check, once for real GPUs and once for the emulator.
add_library(gpu_check_steps OBJECT steps.cpp)
target_link_libraries(gpu_check_steps PUBLIC tiny_model)

add_executable(gpu_check real_gpus.cpp)
target_link_libraries(gpu_check PRIVATE gpu_check_steps)

if(TARGET thermite_cuda_emulated)
  add_executable(gpu_check_emulated emulated_gpus.cpp)
  target_link_libraries(gpu_check_emulated PRIVATE gpu_check_steps thermite_cuda_emulated)
endif()

if(TARGET gpu_check_emulated AND TARGET thermited AND NOT THERMITE_SANITIZE)
  add_test(NAME GpuCheck.PassesThroughTheEmulatorAndNamesAPlantedFault COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/test.sh ${CMAKE_BINARY_DIR})
  set_tests_properties(GpuCheck.PassesThroughTheEmulatorAndNamesAPlantedFault PROPERTIES TIMEOUT 600 RUN_SERIAL TRUE)
endif()
