add_executable(thermited
  client.cpp commands_agent.cpp commands_campaign.cpp commands_daemon.cpp commands_history.cpp commands_import.cpp commands_judge.cpp commands_kit.cpp
  commands_mcp.cpp commands_operation.cpp commands_reproduce.cpp commands_research.cpp commands_submit.cpp commands_rig.cpp commands_watch.cpp events.cpp
  interrupt.cpp main.cpp options.cpp own_daemon.cpp render.cpp report.cpp settings.cpp terminal.cpp)
target_sources(thermited PRIVATE commands_kernels.cpp)
target_link_libraries(thermited PRIVATE thermite_api thermite_kernels CLI11::CLI11)
thermite_precompile(thermited)
set_target_properties(thermited PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
