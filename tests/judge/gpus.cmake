# Tests of GPUs and energy.
