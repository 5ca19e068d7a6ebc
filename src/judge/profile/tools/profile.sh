# shellcheck shell=sh
# Sourced in a sandbox. $THERMITE_LANGUAGES names those of the editable files.
#   before_build    has the build keep its names and lines
#   after_build     prepares the built programs
#   start_sampling  before a run
#   on_gpu          runs a command under a GPU's profiler
#   report          prints the samples, as ../samples.cpp reads them. A line "unknown: ..." on standard error says why
#                   some are missing

tools=/thermite/profile-tools
samples=/thermite/profile
# shellcheck source=/dev/null
. "$tools/wrappers.sh"

is_native() { uses c || uses rust; }
has() { ls "$@" >/dev/null 2>&1; }

# The sampler is loaded by the dynamic linker, so a static program is linked dynamically here.
naming_compiler() {
  cat <<END
for word; do
  shift
  case \$word in -s | -Wl,-s | -Wl,-S | -Wl,--strip-all | -static | -static-pie) ;; *) set -- "\$@" "\$word" ;; esac
done
exec "$1" "\$@" -g -fasynchronous-unwind-tables
END
}

no_strip() { echo 'exit 0'; }

profiling_go() { printf '. %s/go.sh\nexec "%s" "$@"\n' "$tools" "$1"; }

before_build() {
  if mkdir "$samples/bin" "$samples/data" 2>/dev/null; then
    if is_native; then
      cc -O2 -shared -fPIC -D_GNU_SOURCE "$tools/sampler.c" -o "$samples/sampler.so" -ldl -lrt -lpthread
      wrap_compilers "$samples/bin" naming_compiler
      wrap "$samples/bin" no_strip strip
    fi
    if uses python; then
      wrap_pythons "$samples/run-bin"
      grep '\.py$' "$tools/editable" | "$(command -v python3 || command -v python)" -I "$tools/exits.py"
    fi
    if uses rust && [ ! -e /work/Cargo.toml ]; then wrap "$samples/bin" naming_rustc rustc; fi
    if uses go; then wrap "$samples/bin" profiling_go go; fi
  fi
  export PATH="$samples/bin:$PATH"
  export CARGO_PROFILE_RELEASE_DEBUG=1 CARGO_PROFILE_RELEASE_STRIP=none CARGO_PROFILE_BENCH_DEBUG=1
}

naming_rustc() { printf 'exec "%s" "$@" -C debuginfo=1 -C strip=none\n' "$1"; }

after_build() {
  rm -rf "$samples/data" && mkdir "$samples/data"
  uses go || return 0
  find /work -name '*.test' -type f -perm -u+x | while read -r program; do
    mv "$program" "$program.profiled"
    # shellcheck disable=SC2016 # The wrapper expands it.
    printf '#!/bin/sh\nexec "%s.profiled" -test.cpuprofile="$(mktemp %s/data/XXXXXX.pprof)" "$@"\n' "$program" "$samples" >"$program"
    chmod +x "$program"
  done
}

start_sampling() {
  export PATH="$samples/run-bin:$samples/bin:$PATH" THERMITE_SAMPLING=1
  if [ -e "$samples/sampler.so" ]; then export LD_PRELOAD="$samples/sampler.so${LD_PRELOAD:+:$LD_PRELOAD}"; fi
  if uses python; then export PYTHONPATH="$tools/python${PYTHONPATH:+:$PYTHONPATH}"; fi
  if uses node; then export NODE_OPTIONS="${NODE_OPTIONS:-} --require $tools/sampler.cjs"; fi
  if uses java; then
    export JAVA_TOOL_OPTIONS="${JAVA_TOOL_OPTIONS:-} -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints -Xlog:jfr+startup=off \
-XX:StartFlightRecording=filename=$samples/data,settings=$tools/samples.jfc,dumponexit=true"
  fi
}

# Each works on some cards only: nvprof up to Turing, and newer versions of nsys from Turing on.
on_gpu() {
  case $1 in
    nvprof) nvprof --profile-child-processes --csv --normalized-time-unit us --log-file "$samples/data/%p.nvprof" sh -c "$2" ;;
    nsys)
      nsys profile --trace=cuda --sample=none --cpuctxsw=none --cuda-graph-trace=node --output="$samples/data/gpu" sh -c "$2" &&
        nsys stats --report cuda_gpu_kern_sum --format csv "$samples/data/gpu.nsys-rep" >"$samples/data/gpu.nsys"
      ;;
  esac
  [ -n "$(report_gpu | sed 1d)" ]
}

report_gpu() {
  for profiler in nvprof nsys; do
    has "$samples"/data/*."$profiler" || continue
    # Only the last column, the name, has commas.
    kernels=$(awk -F, '
      /Time ?\(%\)/ { columns = NF; time = $1 ~ /Type/ ? 3 : 2; next }
      columns && NF >= columns && (time == 2 || $1 ~ /GPU activities/) {
        name = $columns
        for (i = columns + 1; i <= NF; i++) name = name "," $i
        gsub(/"/, "", name)
        gsub(/"/, "", $time)
        print $time "\t" name
      }' "$samples"/data/*."$profiler")
    if [ -n "$kernels" ]; then printf 'part GPU kernels\t%s\n%s\n' "$profiler" "$kernels" && return; fi
  done
}

# Prints "MODULE+ADDRESS<tab>FRAMES" for each of a module's addresses, which come sorted on standard input.
name_addresses() {
  addresses=$(cat)
  # Without lines, addr2line takes the nearest exported name, even if the address lies far beyond its end.
  { nm --defined-only --print-size --demangle "$1"; nm --dynamic --defined-only --print-size --demangle "$1"; echo "$addresses" | sed 's/$/ ~/'; } 2>/dev/null |
    LC_ALL=C sort >"$samples/symbols"
  echo "$addresses" | addr2line --addresses --functions --inlines --demangle -e "$1" 2>/dev/null |
    awk -v module="$1" -f "$tools/addresses.awk" "$samples/symbols" -
}

report_native() {
  has "$samples/data/native" || return 0
  command -v addr2line >/dev/null || { echo "unknown: native code takes addr2line, from binutils" >&2 && return; }
  printf 'part Native code\t%s\n' "a sampler of CPU time"
  cut -f 2- "$samples/data/native" | tr '\t' '\n' | LC_ALL=C sort -u >"$samples/addresses"
  sed 's/+[0-9a-f]*$//' "$samples/addresses" | uniq | while read -r module; do
    grep -F "$module+" "$samples/addresses" | sed 's/.*+//' | name_addresses "$module"
  done | awk -F '\t' '
    FILENAME == "-" { frames[$1] = substr($0, length($1) + 2); next }
    { line = $1; for (i = 2; i <= NF; i++) line = line "\t" ($i in frames ? frames[$i] : "?"); print line }' - "$samples/data/native"
}

report_c() { report_native; }
report_rust() { uses c || report_native; }

report_python() {
  has "$samples/data/python" && printf 'part Python\t%s\n' "the interpreter's frames, at each tick of CPU time" && cat "$samples/data/python"
}

report_node() { has "$samples/data/node" && printf 'part JavaScript\t%s\n' "V8's CPU profiler" && cat "$samples/data/node"; }

report_go() {
  find "$samples/data" -name '*.pprof' -size 0 -delete
  has "$samples"/data/*.pprof || return 0
  printf 'part Go\tpprof\n'
  go tool pprof -symbolize=none -traces -lines -unit=ms "$samples"/data/*.pprof | awk '
    /^-+\+-+$/ { if (line) print line; line = ""; is_first = 1; next }
    is_first && $1 ~ /^[0-9.]+ms$/ { line = $1 + 0; sub(/^ *[^ ]+/, ""); is_first = 0 }
    line {
      sub(/ \(inline\)$/, "")
      split($NF, place, ":")
      $NF = ""
      sub(/ +$/, "")
      line = line "\t" $0 "\037" place[1] "\037" place[2]
    }
    END { if (line) print line }'
}

report_java() {
  has "$samples"/data/*.jfr && printf 'part Java\tFlight Recorder\n' && java "$tools/Stacks.java" "$samples"/data/*.jfr
}

report() {
  report_gpu
  for language in $THERMITE_LANGUAGES; do "report_$language"; done
}
