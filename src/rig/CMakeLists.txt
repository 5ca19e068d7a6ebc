thermite_library(rig
  SOURCES local_rig.cpp
  USES judge)
