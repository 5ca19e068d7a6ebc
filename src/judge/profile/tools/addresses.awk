# Reads a module's symbols, sorted together with the addresses to name, and then what addr2line says of those.

function number(digits,    value, i) {
  for (i = 1; i <= length(digits); i++) value = 16 * value + index("0123456789abcdef", substr(digits, i, 1)) - 1
  return value
}

function flush() {
  if (address != "") print module "+" address frames
}

FILENAME != "-" && $2 == "~" { symbol[$1] = number($1) < end ? name : ""; next }
FILENAME != "-" {
  if (length($2) == length($1) && $3 ~ /^[TtWwi]$/) {
    end = number($1) + number($2)
    name = substr($0, 2 * length($1) + 5)
    sub(/@.*/, "", name)
  }
  next
}
/^0x[0-9a-f]+$/ { flush(); address = substr($0, 3); frames = ""; next }
{
  called = $0
  getline place
  sub(/ \(discriminator.*/, "", place)
  line = place
  sub(/.*:/, "", line)
  sub(/:[^:]*$/, "", place)
  if (place == "??" || place == "") {
    place = module
    called = symbol[address] == "" ? "(unnamed)" : symbol[address]
  }
  frames = frames "\t" called "\037" place "\037" line
}
END { flush() }
