thermite_library(kit
  SOURCES manifest.cpp manifest_device.cpp manifest_metrics.cpp metric_lines.cpp outputs.cpp pinned_kit.cpp recipe.cpp recipe_text.cpp table_reader.cpp
          manifest_modes.cpp foreign/autoresearch_folder.cpp foreign/benchmark_outputs.cpp foreign/json_log.cpp foreign/junit.cpp
          foreign/loose_json.cpp foreign/run_log.cpp foreign/table_log.cpp
  USES base
  LINKS nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus EXPAT::EXPAT PkgConfig::utf8proc)
