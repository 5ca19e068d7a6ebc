# It runs in sandboxes, perhaps on another distribution, so it is static and uses only the standard library.
add_executable(thermite_layout_tool assembler.cpp elf.cpp go.cpp link.cpp linker.cpp main.cpp system.cpp)
target_include_directories(thermite_layout_tool PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(thermite_layout_tool PRIVATE -fno-sanitize=all)
target_link_options(thermite_layout_tool PRIVATE -static -s -Wl,--gc-sections -fno-sanitize=all)
