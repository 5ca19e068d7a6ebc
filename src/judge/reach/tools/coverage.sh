# shellcheck shell=sh
# Sourced in a sandbox. $THERMITE_LANGUAGES names those of the editable files.
#   start_counting  before a build or a run
#   after_build     prepares the built programs
#   forget          drops the counts so far
#   report          prints LCOV and forgets it. A line "unknown: ..." on standard error says why there is none

tools=/thermite/coverage-tools
counts=/thermite/coverage
jars=/usr/share/java

# shellcheck source=/dev/null
. "$tools/wrappers.sh"

counting_compiler() {
  case $(readlink -f "$1") in
    *clang*) flags=--coverage ;;
    *) flags="--coverage -fprofile-abs-path" ;;
  esac
  printf 'echo "%s" >%s/compiler\nexec "%s" "$@" %s\n' "$1" "$counts" "$1" "$flags"
}

start_counting() {
  mkdir -p "$counts/data"
  if mkdir "$counts/bin" 2>/dev/null; then
    if uses c; then wrap_compilers "$counts/bin" counting_compiler; fi
    if uses python; then wrap_pythons "$counts/bin"; fi
  fi
  export PATH="$counts/bin:$PATH"
  if uses python; then export PYTHONPATH="$tools/python${PYTHONPATH:+:$PYTHONPATH}"; fi
  if uses node; then export NODE_V8_COVERAGE="$counts/data"; fi
  if uses go; then
    export GOFLAGS="${GOFLAGS:-} -cover -coverpkg=./... -coverprofile=$counts/data/test.cover" GOCOVERDIR="$counts/data"
  fi
  if uses rust; then
    export RUSTFLAGS="${RUSTFLAGS:-} -C instrument-coverage" LLVM_PROFILE_FILE="$counts/data/%m.profraw"
  fi
  if uses java && [ -e "$jars/org.jacoco.agent.jar" ]; then
    [ -e "$counts/jacocoagent.jar" ] || (cd "$counts" && jar xf "$jars/org.jacoco.agent.jar" jacocoagent.jar)
    export JAVA_TOOL_OPTIONS="${JAVA_TOOL_OPTIONS:-} -javaagent:$counts/jacocoagent.jar=destfile=$counts/data/jacoco.exec"
  fi
}

forget() {
  rm -rf "$counts/data"
  find /work -name '*.gcda' -delete 2>/dev/null
}

after_build() {
  uses go || return 0
  # A test program that was built ahead writes its counts only if it is asked to.
  find /work -name '*.test' -type f -perm -u+x | while read -r program; do
    mv "$program" "$program.covered"
    printf '#!/bin/sh\nexec "%s.covered" -test.coverprofile=%s/data/$$.cover "$@"\n' "$program" "$counts" >"$program"
    chmod +x "$program"
  done
}

report_c() {
  compiler=$(readlink -f "$(cat "$counts/compiler" 2>/dev/null)") || return 0
  case $compiler in
    *clang*) set -- "$(dirname "$compiler")/llvm-cov" gcov ;;
    *) set -- "$("$compiler" -print-prog-name="$(basename "$compiler" | sed -E 's/g(cc|\+\+)|c\+\+|cc/gcov/')")" ;;
  esac
  command -v "$1" >/dev/null || { echo "unknown: it takes $1, which is not installed" >&2 && return; }
  find /work -name '*.gcno' -execdir "$@" --stdout {} + 2>/dev/null | awk -F: '
    $2 + 0 == 0 && $3 == "Source" { sub(/^[^:]*:[^:]*:Source:/, ""); print "SF:" $0; next }
    $2 + 0 > 0 && $1 !~ /-$/ { print "DA:" $2 + 0 "," ($1 ~ /[1-9]/) }'
}

report_python() {
  python=$(command -v python3 || command -v python) && "$python" "$tools/python/sitecustomize.py"
}

report_node() { node "$tools/lines.cjs"; }

report_go() {
  if ls "$counts"/data/covmeta.* >/dev/null 2>&1; then go tool covdata textfmt -i="$counts/data" -o="$counts/data/programs.cover"; fi
  if ! ls "$counts"/data/*.cover >/dev/null 2>&1; then
    echo "unknown: only Go 1.20 and later can cover a program" >&2 && return
  fi
  # A block is "PACKAGE/FILE:LINE.COLUMN,LINE.COLUMN STATEMENTS COUNT", and may begin and end on a bare brace.
  go list -m -f '{{.Path}} {{.Dir}}' | sort -r | awk '
    NR == FNR { module[NR] = $1 "/"; folder[NR] = $2 "/"; modules = NR; next }
    !/^mode:/ && $2 > 0 {
      split($1, at, /[:,]/)
      for (m = 1; m <= modules && index(at[1], module[m]) != 1; m++) continue
      print "SF:" folder[m] substr(at[1], length(module[m]) + 1)
      for (line = int(at[2]); line <= int(at[3]); line++) print "DA:" line "," ($3 > 0)
    }' - "$counts"/data/*.cover
}

report_rust() {
  ls "$counts"/data/*.profraw >/dev/null 2>&1 || return 0
  version=$(rustc -vV | sed -n 's/^LLVM version: \([0-9]*\).*/\1/p')
  for llvm in "$(rustc --print target-libdir)/../bin" "/usr/lib/llvm-$version/bin" ""; do
    if [ -x "$llvm/llvm-cov" ]; then break; fi
  done
  [ -n "$llvm" ] || { echo "unknown: it takes \`rustup component add llvm-tools\`, or Debian's llvm-$version" >&2 && return; }
  "$llvm/llvm-profdata" merge --sparse -o "$counts/data/all.profdata" "$counts"/data/*.profraw
  find /work -type f -perm -u+x ! -path '*/build/*' -exec grep -l __llvm_covmap {} + | while read -r program; do
    "$llvm/llvm-cov" export --format=lcov --skip-functions --instr-profile="$counts/data/all.profdata" "$program" /work 2>/dev/null
  done
}

report_java() {
  [ -e "$jars/org.jacoco.agent.jar" ] || { echo "unknown: it takes Debian's libjacoco-java" >&2 && return; }
  java -cp "$jars/org.jacoco.core.jar:$jars/asm-all.jar" "$tools/Lines.java" "$counts/data/jacoco.exec"
}

report() {
  for language in $THERMITE_LANGUAGES; do "report_$language"; done
  forget
}
