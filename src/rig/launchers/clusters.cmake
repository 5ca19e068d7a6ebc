target_sources(thermite_rig PRIVATE launchers/kubernetes.cpp launchers/slurm.cpp)
