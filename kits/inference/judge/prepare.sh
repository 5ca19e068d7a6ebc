#!/bin/sh
set -e
c++ -std=c++20 -O2 "$(dirname "$0")/oracle.cpp" -idirafter /mnt/llama/include -o "$PREPARED/oracle" \
  /mnt/llama/lib/libllama.so -Wl,-rpath,/mnt/llama/lib -Wl,--allow-shlib-undefined
"$PREPARED/oracle" tokenise /mnt/original /mnt/text >"$PREPARED/tokens"
