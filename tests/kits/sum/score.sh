awk '{ sum += $1 } END { print "METRIC sum=" sum }' "$THERMITE_OUTPUT"
