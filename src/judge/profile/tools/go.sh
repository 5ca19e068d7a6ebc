# shellcheck shell=sh
# Sourced before each `go`. A Go program profiles itself, so each main function is wrapped in one that does, in an
# overlay that leaves the files and their lines as they are.

# Without their folders, the project's files could not be told from others.
for word; do
  shift
  case $word in -trimpath | --trimpath | -trimpath=*) ;; *) set -- "$@" "$word" ;; esac
done

overlay=$(mktemp -d)
count=0
replaced=
for file in $(grep -rlE --include='*.go' '^func main\(\) *\{' /work /kit /tmp 2>/dev/null | grep -v '/testdata/' | tr ' ' '?'); do
  grep -q '^package main' "$file" || continue
  count=$((count + 1))
  {
    sed -e 's|^package main|&; import (thermiteOs "os"; thermitePprof "runtime/pprof"; thermiteRuntime "runtime")|' \
      -e 's/^func main()/func thermiteMain()/' -e 's/\([^A-Za-z0-9_.]\)os\.Exit(/\1thermiteExit(os.Exit)(/g' "$file"
    cat <<'END'

func thermiteExit(exit func(int)) func(int) {
	return func(status int) { thermitePprof.StopCPUProfile(); exit(status) }
}

func main() {
	if file, failure := thermiteOs.CreateTemp("/thermite/profile/data", "*.pprof"); failure == nil {
		thermiteRuntime.SetCPUProfileRate(250)
		if thermitePprof.StartCPUProfile(file) == nil {
			defer thermitePprof.StopCPUProfile()
		}
	}
	thermiteMain()
}
END
  } >"$overlay/$count"
  replaced="$replaced${replaced:+,}\"$file\":\"$overlay/$count\""
done
echo "{\"Replace\":{$replaced}}" >"$overlay/files.json"
export GOFLAGS="${GOFLAGS:-} -trimpath=false -overlay=$overlay/files.json"
if [ "${1:-}" = test ] && [ -n "${THERMITE_SAMPLING:-}" ]; then
  GOFLAGS="$GOFLAGS -o=$overlay/test -cpuprofile=$(mktemp /thermite/profile/data/XXXXXX.pprof)"
fi
