#!/usr/bin/env bash
# test.sh BUILD: packs a bundle, and runs it from another folder through the emulator.
set -euo pipefail
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
chmod a+rx "$folder"
"$(dirname "$0")/../../../scripts/gpu-check" --build "$1" --pack "$folder/packed"
mv "$folder/packed" "$folder/moved here"
cd "$folder"
says() { grep -E "$2" "$1" >/dev/null || { cat "$1" && echo "It does not say: $2" && exit 1; }; }

LD_DEBUG=libs "moved here/bin/thermited" --version >libraries 2>&1
says libraries 'calling init: .*moved here/.*lib/libc\.so\.6'

"moved here/gpu-check" --emulate --report sound.md || { cat sound.md && exit 1; }
says sound.md '^\*\*Passed'
says sound.md 'emulator.*not a GPU'
says sound.md 'check gemm/IQ1_S \| passed'
says sound.md 'model qwen35moe on all GPUs \| passed .*on 2 of 2'
says sound.md 'model qwen35.*drafts keep the text, with [1-9]'
says sound.md 'kit faster \| passed'
says sound.md 'kit wrong \| passed .*incorrect'

status=0
"moved here/gpu-check" --emulate --plant IQ3_S --only 'check gemv/IQ3|model qwen35$' --report planted.md || status=$?
[ $status = 1 ]
says planted.md '^\*\*FAILED: check gemv/IQ3_S, model qwen35\.'
says planted.md 'check gemv/IQ3_XXS \| passed'
