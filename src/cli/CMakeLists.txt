add_executable(thermited
  batch.cpp client.cpp command.cpp commands.cpp commands_agent.cpp commands_daemon.cpp commands_demo.cpp
  commands_follow.cpp commands_history.cpp commands_import.cpp commands_judge.cpp commands_kernels.cpp commands_kit.cpp
  commands_manual.cpp commands_mcp.cpp commands_operation.cpp commands_pull_request.cpp commands_rig.cpp
  commands_run.cpp commands_submit.cpp commands_watch.cpp commands_worth.cpp example_kits.cpp held_wins.cpp main.cpp
  options.cpp own_daemon.cpp render.cpp report.cpp research.cpp settings.cpp summary.cpp terminal.cpp weighing.cpp
  command_line.cpp commands_models.cpp commands_model_server.cpp kernel_options.cpp)
# Optimising CLI11 takes far longer than it could ever save.
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS -Og SKIP_PRECOMPILE_HEADERS ON)
target_link_libraries(thermited PRIVATE thermite_api thermite_serving CLI11::CLI11)
thermite_precompile(thermited)
set_target_properties(thermited PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
thermite_embed(thermited man_page ${CMAKE_CURRENT_SOURCE_DIR}/thermited.1.in)

# Without the kernel library's kits, which need this checkout.
set(kits ${PROJECT_SOURCE_DIR}/kits)
file(GLOB names CONFIGURE_DEPENDS RELATIVE ${kits} ${kits}/*)
list(REMOVE_ITEM names gemv-cpu gemv-cuda inference llama-cpp quantisation)
file(GLOB_RECURSE files CONFIGURE_DEPENDS ${kits}/*)
list(FILTER files EXCLUDE REGEX __pycache__)
add_custom_command(
  OUTPUT example_kits.tar
  COMMAND tar --create --file example_kits.tar --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner --mode=a+rX,go-w
          --exclude=__pycache__ --directory ${kits} ${names}
  DEPENDS ${files}
  VERBATIM)
thermite_embed(thermited example_kits ${CMAKE_CURRENT_BINARY_DIR}/example_kits.tar)

# An embedded program needs this library, and packaging tools see only what thermited links.
target_link_libraries(thermited PRIVATE -Wl,--push-state,--no-as-needed ${gumbo_LINK_LIBRARIES} -Wl,--pop-state)
