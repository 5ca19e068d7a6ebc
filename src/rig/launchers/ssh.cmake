target_sources(thermite_rig PRIVATE launchers/runpod.cpp launchers/ssh.cpp)
