thermite_library(rig
  SOURCES depot.cpp devices.cpp launcher.cpp local_rig.cpp messages.cpp outpost.cpp program.cpp uplink.cpp
  USES judge http
  LINKS nlohmann_json::nlohmann_json)
target_compile_definitions(thermite_rig PRIVATE THERMITE_VERSION="${PROJECT_VERSION}")
include(launchers/ssh.cmake)
include(launchers/clusters.cmake)
