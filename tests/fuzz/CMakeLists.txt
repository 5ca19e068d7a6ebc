add_library(fuzz_targets STATIC gguf.cpp importers.cpp logits.cpp metrics.cpp objects.cpp patches.cpp quotes.cpp replies.cpp
  traces.cpp worker.cpp
  # Their own program is static, and so has no sanitizer.
  ${PROJECT_SOURCE_DIR}/src/layout/elf.cpp ${PROJECT_SOURCE_DIR}/src/layout/system.cpp)
target_include_directories(fuzz_targets PUBLIC ..)
target_link_libraries(fuzz_targets PUBLIC thermite_quotes thermite_serving thermite_setup tiny_model)

add_executable(fuzz_tests replay_test.cpp)
target_link_libraries(fuzz_tests PRIVATE fuzz_targets test_support)
gtest_discover_tests(fuzz_tests DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES PROPERTIES TIMEOUT 600)
# The system's Python has Jinja.
add_test(NAME Parsers/Fuzz.Python COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/replay_test.py)

# Only the preset `fuzz` can link it.
add_executable(fuzzer EXCLUDE_FROM_ALL fuzzer.cpp)
target_link_libraries(fuzzer PRIVATE fuzz_targets)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
if(THERMITE_SANITIZE MATCHES fuzzer)
  foreach(library thermite_base thermite_kit)
    target_compile_options(${library} PRIVATE -fsanitize-ignorelist=${CMAKE_CURRENT_SOURCE_DIR}/unchecked.txt)
  endforeach()
endif()
