pkg_check_modules(YAML_CPP REQUIRED IMPORTED_TARGET yaml-cpp)
target_sources(thermite_rig PRIVATE launchers/bootstrap.cpp launchers/kube_api.cpp launchers/kube_config.cpp
  launchers/kube_job.cpp launchers/kubernetes.cpp launchers/slurm.cpp)
target_link_libraries(thermite_rig PRIVATE PkgConfig::YAML_CPP)
thermite_embed(thermite_rig bootstrap ${CMAKE_CURRENT_LIST_DIR}/bootstrap.sh)
