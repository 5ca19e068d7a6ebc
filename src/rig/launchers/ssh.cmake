target_sources(thermite_rig PRIVATE
  launchers/runpod.cpp launchers/runpod_api.cpp launchers/runpod_order.cpp
  launchers/ssh.cpp launchers/ssh_call.cpp launchers/ssh_link.cpp)
thermite_embed(thermite_rig runpod_boot ${CMAKE_CURRENT_LIST_DIR}/runpod_boot.sh)
thermite_embed(thermite_rig ssh_host ${CMAKE_CURRENT_LIST_DIR}/ssh_host.sh)
