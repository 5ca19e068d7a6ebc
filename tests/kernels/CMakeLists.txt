find_package(GTest REQUIRED)
include(GoogleTest)
cmake_path(SET source NORMALIZE ${CMAKE_CURRENT_SOURCE_DIR}/../..)
set(tools ${source}build/tools)

add_library(tiny_model STATIC batch_trial.cpp tiny_model.cpp)
target_include_directories(tiny_model PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(tiny_model PUBLIC SOURCE_FOLDER="${source}" TOOLS_FOLDER="${tools}")
target_link_libraries(tiny_model PUBLIC thermite_kernels)

add_executable(write_tiny_model write_tiny_model.cpp)
target_link_libraries(write_tiny_model PRIVATE tiny_model)

add_test(NAME Kernels.Installed COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/installed/run.sh ${CMAKE_BINARY_DIR} $<TARGET_FILE:write_tiny_model>)

add_test(NAME Kernels.SetupFetchesCudaWhereItIsNeeded COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/setup_test.sh)

if(THERMITE_SANITIZE)
  set_tests_properties(Kernels.Installed PROPERTIES ENVIRONMENT LDFLAGS=-fsanitize=${THERMITE_SANITIZE})
endif()

add_executable(kernels_tests kernels_test.cpp large_files_test.cpp model_test.cpp)
target_link_libraries(kernels_tests PRIVATE tiny_model GTest::gtest_main)
gtest_discover_tests(kernels_tests DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES PROPERTIES TIMEOUT 600)

# Programs that others build. They are compiled here too, so that they keep up with the library, and are linted.
add_library(kit_programs OBJECT installed/story.cpp ${source}kits/inference/worker.cpp)
target_link_libraries(kit_programs PRIVATE thermite_kernels)
target_compile_options(kit_programs PRIVATE -O0)

if(EXISTS ${tools}/llama/include/llama.h)
  target_sources(kit_programs PRIVATE ${source}kits/inference/judge/oracle.cpp ${source}kits/llama-cpp/worker.cpp)
  target_sources(kit_programs PRIVATE ${source}kits/quantisation/judge/predict.cpp ${source}kits/quantisation/judge/score.cpp)
  target_include_directories(kit_programs PRIVATE ${source}kits/inference/judge)
  target_include_directories(kit_programs SYSTEM PRIVATE ${tools}/llama/headers)
  add_library(llama_oracle INTERFACE)
  target_include_directories(llama_oracle SYSTEM INTERFACE ${tools}/llama/headers)
  target_link_libraries(llama_oracle INTERFACE ${tools}/llama/lib/libllama.so ${tools}/llama/lib/libggml-base.so)
  add_executable(oracle_tests oracle_test.cpp)
  # Only its own headers: the folder has those of other libraries too.
  file(GLOB headers ${tools}/llama/include/llama.h ${tools}/llama/include/ggml*.h ${tools}/llama/include/gguf.h)
  file(COPY ${headers} DESTINATION ${tools}/llama/headers)
  target_link_libraries(oracle_tests PRIVATE tiny_model GTest::gtest_main llama_oracle)
  gtest_discover_tests(oracle_tests DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 600)
else()
  add_test(NAME Oracle COMMAND ${CMAKE_COMMAND} -E echo "SKIPPED: scripts/setup-kernels installs llama.cpp")
  set_tests_properties(Oracle PROPERTIES SKIP_REGULAR_EXPRESSION SKIPPED)
endif()

if(TARGET thermite_cuda_emulated)
  add_subdirectory(emulated)
  target_sources(emulated_tests PRIVATE trained_emulated_test.cpp)
  if(TARGET oracle_tests)
    target_sources(emulated_tests PRIVATE emulated_oracle_test.cpp)
    target_link_libraries(emulated_tests PRIVATE llama_oracle)
  endif()
endif()
add_subdirectory(gpu_check)
