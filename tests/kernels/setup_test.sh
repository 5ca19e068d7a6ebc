#!/usr/bin/env bash
# scripts/setup-kernels fetches CUDA for just those GPUs that no compiler can target. All programs here are stand-ins.
set -euo pipefail
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
mkdir -p "$folder"/{scripts,bin,sys/bus/pci/devices/card}
cp "$(dirname "$0")/../../scripts/setup-kernels" "$folder/scripts/"
program() { printf '#!/bin/sh\n%s\n' "$2" >"$folder/bin/$1" && chmod +x "$folder/bin/$1"; }
# shellcheck disable=SC2016
program micromamba 'mkdir -p "$5" && echo "$*" >"$5/asked"'
echo 0x10de >"$folder/sys/bus/pci/devices/card/vendor"

# expect FETCHED GPUS PCI_DEVICE NVCC_RELEASE ITS_OLDEST_GPU
expect() {
  program nvidia-smi "printf '$2'"
  echo "$3" >"$folder/sys/bus/pci/devices/card/device"
  program nvcc "[ \$1 = --version ] && echo 'release $4,' || printf 'sm_$5\\nsm_90\\n'"
  rm -rf "$folder/build"
  CUDA_HOME='' CUDA_PATH='' THERMITE_DEVICE_ROOT=$folder PATH=$folder/bin:$PATH "$folder/scripts/setup-kernels" --for-gpus
  local fetched=no
  if grep -qs cuda-version=12 "$folder/build/tools/cuda/asked"; then fetched=yes; fi
  [ $fetched = "$1" ] && [ ! -e "$folder/build/tools/llama" ] && return
  echo "Wrong for: $*" && exit 1
}
expect yes '8.6\n6.0\n' 0x2204 13.0 75
expect yes '7.0\n' 0x2204 13.0 75
expect yes '' 0x15f8 13.0 75
expect yes '' 0x1db4 13.0 75
expect yes '8.6\n' 0x2204 11.8 35
expect no '6.0\n' 0x15f8 12.4 50
expect no '8.6\n' 0x2204 13.0 75
expect no 'No devices were found\n' 0x0fbc 13.0 75
