# Tests of GPUs and energy.
add_library(stand_in_nvml MODULE judge/stand_in_nvml.cpp)
