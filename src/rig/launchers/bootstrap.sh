#!/bin/sh
# Makes a cluster's node a rig. Its arguments are the rig's flags. Only builtins see the token, so no command line
# holds it. Sandboxes may run as other users, so the folder can be entered, but not listed.
# shellcheck disable=SC2015,SC2154,SC2317 # bootstrap.cpp sets $url, $certificate and $parent.

fail() {
  printf '%s\n' "$*" >&2
  exit 2
}
# A shell runs a trap only between commands, or while it waits.
run() {
  "$@" &
  child=$!
  [ -z "$stopped" ] || kill "$child"
  while wait "$child"; status=$?; kill -0 "$child" 2>/dev/null; do :; done
  child=''
  [ -z "$stopped" ] || exit 143
  return "$status"
}

# Each saves the answer's body, and prints its HTTP status.
by_curl() {
  exec curl --disable --silent --show-error --globoff --connect-timeout 10 --speed-limit 1 --speed-time 300 \
    --config "$work/header" ${authority:+--cacert "$authority"} --output "$work/answer" \
    --write-out '%{http_code}' "$1"
}
by_wget() {
  wget --config="$work/header" --no-verbose --server-response --tries=1 --connect-timeout=10 \
    --read-timeout=300 --max-redirect=0 --content-on-error ${authority:+"--ca-certificate=$authority"} \
    --output-document="$work/answer" "$1" 2>"$work/said"
  ended=$?
  sed -n 's|^ *HTTP/[0-9.]* \([0-9]*\).*|\1|p' "$work/said"
  tail -n 1 "$work/said" >&2
  return "$ended"
}
by_python3() {
  exec python3 -I -c '
import http.client, ssl, sys, urllib.parse
url, work, authority = urllib.parse.urlsplit(sys.argv[1]), sys.argv[2], sys.argv[3]
if url.scheme == "https":
    context = ssl.create_default_context(cafile=authority or None)
    context.verify_flags |= 0x80000  # VERIFY_X509_PARTIAL_CHAIN, by a name only since Python 3.10.
    link = http.client.HTTPSConnection(url.netloc, timeout=300, context=context)
else:
    link = http.client.HTTPConnection(url.netloc, timeout=300)
link.request("GET", url.path, headers={"Authorization": "Bearer " + open(work + "/token").read()})
answer = link.getresponse()
with open(work + "/answer", "wb") as file:
    file.write(answer.read())
print(answer.status)' "$1" "$work" "$authority"
}
if command -v curl >/dev/null; then
  fetch=by_curl
elif wget --version >/dev/null 2>&1; then # BusyBox's takes a header only on its command line.
  fetch=by_wget
elif command -v python3 >/dev/null; then
  fetch=by_python3
else
  fail "the rig needs curl, GNU wget or python3 to fetch its program, and found none"
fi

work='' child='' stopped='' authority=''
# The scheduler's signal reaches every process of the job, and may come while the rig is leaving by itself.
trap 'trap "" HUP INT TERM; [ -z "$work" ] || { chmod -R u+rwX "$work"; rm -rf "$work"; } 2>/dev/null' EXIT
trap 'stopped=yes; [ -z "$child" ] || kill "$child" 2>/dev/null' HUP INT TERM
mkdir -p "$parent" && work=$(mktemp -d "$parent/thermite-rig.XXXXXXXX") ||
  fail "the rig cannot make a folder in $parent"
(
  umask 077
  printf %s "$THERMITE_TOKEN" >"$work/token" &&
    printf 'header = "Authorization: Bearer %s"\n' "$THERMITE_TOKEN" >"$work/header"
) && chmod 711 "$work" || fail "the rig cannot write in $parent"
unset THERMITE_TOKEN
if [ -n "$certificate" ]; then
  authority=$work/daemon.pem
  printf '%s\n' "$certificate" >"$authority"
  set -- --ca-file "$authority" "$@"
fi

deadline=$(($(date +%s) + 600))
while :; do
  run "$fetch" "$url/api/v1/rig/program" >"$work/code" 2>"$work/why"
  code=$(cat "$work/code")
  case $code in
    200) [ "$status" != 0 ] || break ;;
    "" | 000) ;;
    408 | 429 | 5??) echo "it answered $code" >"$work/why" ;;
    *) fail "$url answered $code for the rig's program: $(head -c 300 "$work/answer" | tr -d '\r\n')" ;;
  esac
  why="the rig cannot fetch its program from $url: $(grep -m 1 '^curl: ' "$work/why" || tail -n 1 "$work/why")"
  [ "$(date +%s)" -lt "$deadline" ] || fail "$why"
  printf '%s\n' "$why" >&2
  run sleep 5
done

mkdir "$work/program" && tar -xzf "$work/answer" -C "$work/program" 2>"$work/why" ||
  fail "the rig cannot unpack its program with tar and gzip: $(head -n 1 "$work/why")"
rm -f "$work/answer" "$work/header"
run "$work/program/thermited" rig --url "$url" --token-file "$work/token" --folder "$work/rig" \
  --give-up-after 10m "$@"
