echo building
for step in src/*.sh; do
  [ ! -e "$step" ] || sh "$step" || exit 1
done
