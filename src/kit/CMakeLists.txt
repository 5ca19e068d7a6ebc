thermite_library(kit
  SOURCES manifest.cpp manifest_metrics.cpp metric_lines.cpp outputs.cpp pinned_kit.cpp recipe.cpp recipe_text.cpp table_reader.cpp
  USES base
  LINKS nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)
