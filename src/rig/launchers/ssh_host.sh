#!/bin/sh
# Runs on the host, once for each connection. Its arguments are FOLDER ID STEP [MORE...], and it answers with
# `say`. In FOLDER/ID it keeps:
#   program-HASH/   the unpacked program
#   cache/          the rig's own folder
#   started         the rig's name, pid and birth
#   token, log      the rig's
#   daemon          a link to the socket that the latest connection forwards

# The blank line ends whatever a login script printed.
say() { printf '\nthermite-says %s %s\n' "$1" "$(printf %s "${2-}" | tr '\r\n' '  ')"; }
refuse() { say refused "$1"; exit 1; }
fail() { say failed "$1"; exit 1; }

# RunPod's pods delete themselves unless this goes on.
beat() { [ -z "${THERMITE_HEARTBEAT-}" ] || true >"$THERMITE_HEARTBEAT"; }

# Sets $birth to what tells this process from a later one with its pid. Fails if it has ended.
find_birth() {
  { read -r stat <"/proc/$1/stat" && read -r boot </proc/sys/kernel/random/boot_id; } 2>/dev/null || return
  # shellcheck disable=SC2086 # The fields after the name are plain words.
  set -- ${stat##*) }
  birth=$boot/${20}
  [ "$1" != Z ]
}

# is_running [NAME]
is_running() {
  { read -r name pid born <"$home/started"; } 2>/dev/null &&
    [ "$name" = "${1-$name}" ] && find_birth "$pid" && [ "$birth" = "$born" ]
}

# end_rig [NAME]
end_rig() {
  for signal in TERM KILL; do
    is_running "$@" || return 0
    kill -s "$signal" "$pid"
    kill -s CONT "$pid" 2>/dev/null
    tenths=0
    while is_running "$@" && [ $((tenths += 1)) -le 50 ]; do sleep 0.1; done
  done
  ! is_running "$@" || fail "the rig, process $pid, does not end"
}

# Keeps the last 1,000 to 2,000 lines.
keep_log() {
  lines=0
  while IFS= read -r line; do
    [ $((lines += 1)) -le 1000 ] || { mv -f "$home/log" "$home/log.old"; lines=1; }
    printf '%.1000s\n' "$line" >>"$home/log"
  done
}

# Points `daemon` at this connection's socket, and removes the one before.
take_socket() {
  [ -S "$1/socket" ] || refuse "its sshd does not forward Unix sockets; see docs/ssh.md"
  before=$(readlink "$home/daemon")
  why=$(ln -sfn "$1/socket" "$home/daemon" 2>&1) || fail "$why"
  [ -z "$before" ] || drop_socket "${before%/*}"
}

drop_socket() { rm -f "$1/socket" && rmdir "$1"; } 2>/dev/null

# Each line from the daemon asks whether the rig is still there.
watch_rig() {
  say linked
  while is_running "$1"; do
    read -r _ || return
    beat
  done
  sleep 0.3 # For keep_log.
  say ended "$(tail -n 3 "$home/log" 2>/dev/null | tail -c 600)"
}

# step_look SYSTEM HASH
step_look() {
  [ "$(uname -sm)" = "$1" ] || refuse "it is $(uname -sm), and this thermited is built for $1"
  for tool in tar gzip; do
    command -v "$tool" >/dev/null || refuse "it has no $tool"
  done
  why=$(mkdir -p "$folder" 2>&1) || refuse "$why"
  [ -w "$folder" ] || refuse "$folder is not writable"
  if [ -d "$home/program-$2" ]; then say found installed; else say found missing; fi
}

# step_install HASH, with the archive as input.
step_install() {
  fresh=$home/fresh-$$
  # Others may pass through, since a sandbox can have a user of its own.
  { mkdir -p "$home" && chmod 711 "$home" && rm -rf "$home"/fresh-* && mkdir "$fresh"; } ||
    fail "cannot write in $home"
  trap 'rm -rf "$fresh"' EXIT
  why=$(tar -xzmof - -C "$fresh" 2>&1) || fail "cannot unpack thermited: $why"
  why=$("$fresh/thermited" --version 2>&1) || refuse "thermited does not run in $folder: $why"
  why=$(mv -T "$fresh" "$home/program-$1" 2>&1) || fail "$why"
  say installed
}

# step_reserve SOCKETS. It fails if someone else made that folder first.
step_reserve() {
  why=$(mkdir -m 700 "$1" 2>&1) || fail "$why"
  say reserved
}

# step_probe SOCKETS
step_probe() {
  if [ -S "$1/socket" ]; then forwards=yes; else forwards=; fi
  drop_socket "$1"
  [ "$forwards" ] || refuse "its sshd does not forward Unix sockets; see docs/ssh.md"
  say forwarded
}

# step_start SOCKETS NAME HASH FLAGS..., with the token as the first line of input.
step_start() {
  sockets=$1 rig=$2 program=$home/program-$3
  shift 3
  trap 'drop_socket "$sockets"' EXIT
  read -r token || exit
  end_rig
  take_socket "$sockets"
  for old in "$home"/program-*; do
    [ "$old" = "$program" ] || { mv "$old" "$home/fresh-old" && rm -rf "$home/fresh-old"; }
  done
  rm -f "$home/started" "$home/token" "$home/log" "$home/log.old"
  (umask 077 && echo "$token" >"$home/token") || fail "cannot write in $home"
  # Without a terminal, and holding none of the connection's pipes, it outlives the connection.
  (
    trap '' HUP
    {
      "$program/thermited" rig --socket "$home/daemon" --token-file "$home/token" --folder "$home/cache" "$@" &
      find_birth $!
      echo "$rig $! $birth" >"$home/started"
      wait $!
      echo "the rig ended with status $?"
    } 2>&1 | (umask 077 && keep_log)
  ) </dev/null >/dev/null 2>&1 &
  tenths=0
  until [ -s "$home/started" ]; do
    [ $((tenths += 1)) -le 100 ] || fail "cannot write in $home"
    sleep 0.1
  done
  watch_rig "$rig"
}

# step_resume SOCKETS NAME
step_resume() {
  sockets=$1
  trap 'drop_socket "$sockets"' EXIT
  ! is_running "$2" || take_socket "$sockets"
  watch_rig "$2"
}

# step_stop NAME
step_stop() {
  end_rig "$1"
  [ "${name-}" != "$1" ] || rm -f "$home/token"
  say stopped
}

trap exit HUP PIPE TERM
beat
case $1 in
  "") folder=${XDG_CACHE_HOME:-$HOME/.cache}/thermite-rigs ;;
  /*) folder=$1 ;;
  *) folder=$HOME/${1#"~/"} ;;
esac
home=$folder/$2 step=$3
shift 3
"step_$step" "$@"
