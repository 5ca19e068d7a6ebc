#compdef thermited
local -a offers
offers=(${(f)"$(command thermited complete "${words[1,CURRENT]}" 2>/dev/null)"})
if (( $#offers )); then
  offers=("${(@)offers/$'\t'/:}")
  _describe thermited offers
else
  _files
fi
