thermite_library(rig
  SOURCES launcher.cpp local_rig.cpp program.cpp
  USES judge http
  LINKS nlohmann_json::nlohmann_json)
include(launchers/ssh.cmake)
include(launchers/clusters.cmake)
