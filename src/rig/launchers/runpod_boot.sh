#!/bin/sh
# A pod's first and only command. It starts an sshd that knows only the daemon's key and sees none of the pod's
# variables, so RUNPOD_API_KEY stays here. It deletes the pod once the daemon has stayed away.

keys=$(mktemp -d)
PATH=$PATH:/usr/sbin

serve() {
  if ! command -v sshd >/dev/null || ! command -v curl >/dev/null; then
    apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ca-certificates curl openssh-server
  fi
  mkdir -p /run/sshd
  umask 077
  printenv THERMITE_HOST_KEY | base64 -d >"$keys/host"
  printenv THERMITE_CLIENT_KEY >"$keys/client"
  umask 022
  exec env -i "$(command -v sshd)" -D -e -f /dev/null -h "$keys/host" -o "AuthorizedKeysFile=$keys/client" \
    -o AuthenticationMethods=publickey -o StrictModes=no -o PidFile=none -o "SetEnv=THERMITE_HEARTBEAT=$keys/beat"
}

# The key goes by a pipe, since every user can read a command line.
ask() {
  path=$1
  shift
  echo "Authorization: Bearer $RUNPOD_API_KEY" |
    curl -fsS -m 60 -H @- "$@" "$THERMITE_RUNPOD_URL/pods/$RUNPOD_POD_ID$path"
}

serve </dev/null &
step=$(((THERMITE_PATIENCE + 9) / 10)) away=0
while sleep "$step"; do
  if rm "$keys/beat" 2>/dev/null; then away=0; else away=$((away + step)); fi
  [ "$away" -ge "$THERMITE_PATIENCE" ] || continue
  echo "The daemon has been away for $away seconds, so this pod deletes itself."
  # If its key may not delete it, a stopped pod at least costs only its disk.
  ask "" -X DELETE || ask /action -H "Content-Type: application/json" -d '{"action":"stop"}'
done
