add_executable(thermited
  commands_campaign.cpp commands_history.cpp commands_judge.cpp commands_kit.cpp interrupt.cpp main.cpp
  options.cpp report.cpp terminal.cpp)
target_compile_definitions(thermited PRIVATE THERMITE_VERSION="${PROJECT_VERSION}")
target_link_libraries(thermited PRIVATE thermite_campaign CLI11::CLI11 nlohmann_json::nlohmann_json)
set_target_properties(thermited PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
