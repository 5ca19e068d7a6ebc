# shellcheck shell=sh
# Build files and commands name their own tools and set their own flags and variables. So the way to add one is a
# wrapper with the tool's name, first on the PATH.

uses() { case " $THERMITE_LANGUAGES " in *" $1 "*) ;; *) return 1 ;; esac }

# wrap FOLDER WRITER PATTERN...: for each program on the PATH that matches, `WRITER PROGRAM` prints its wrapper.
wrap() {
  wrappers=$1 writer=$2
  shift 2
  mkdir -p "$wrappers"
  for folder in $(echo "$PATH" | tr : ' '); do
    for pattern; do
      for real in "$folder"/$pattern; do
        wrapper=$wrappers/${real##*/}
        if [ ! -x "$real" ] || [ -e "$wrapper" ]; then continue; fi
        { echo '#!/bin/sh' && "$writer" "$real"; } >"$wrapper" && chmod +x "$wrapper"
      done
    done
  done
}

wrap_compilers() {
  wrap "$1" "$2" cc c++ '*gcc' '*g++' 'gcc-[0-9]*' 'g++-[0-9]*' '*-gnu-cc' '*-gnu-c++' clang clang++ 'clang-[0-9]*' 'clang++-[0-9]*'
}

# Python imports a sitecustomize.py from $tools/python, even if the command sets its own PYTHONPATH.
# shellcheck disable=SC2016,SC2154
python_wrapper() { printf 'PYTHONPATH=%s/python${PYTHONPATH:+:$PYTHONPATH} exec "%s" "$@"\n' "$tools" "$1"; }
wrap_pythons() { wrap "$1" python_wrapper python python3 'python3.[0-9]' 'python3.[0-9][0-9]' pytest; }
