# shellcheck shell=bash
_thermited() {
  mapfile -t COMPREPLY < <(command thermited complete "${COMP_LINE:0:COMP_POINT}" 2>/dev/null | cut -f1)
}
complete -o default -F _thermited thermited
