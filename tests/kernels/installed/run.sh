#!/bin/sh
# run.sh BUILD WRITE_TINY_MODEL: installs the library, and builds and runs a program that has only the installed files.
set -e
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cmake --install "$1" --component kernels --prefix "$folder/prefix"
cmake -S "$(dirname "$0")" -B "$folder/build" -DCMAKE_PREFIX_PATH="$folder/prefix"
cmake --build "$folder/build"
"$2" llama "$folder/model.gguf"
"$folder/build/story" "$folder/model.gguf"
