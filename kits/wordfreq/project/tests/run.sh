#!/bin/sh
set -eu

expect() {
  actual=$(printf '%b' "$2" | ./wordfreq | tr '\n' ';')
  [ "$actual" = "$3" ] || { echo "FAIL $1: expected '$3', got '$actual'"; exit 1; }
}

expect "empty input" '' ''
expect "counts" 'b a b' '2 b;1 a;'
expect "case and punctuation" 'The cat, the CAT; the.' '3 the;2 cat;'
expect "ties in alphabetical order" 'pear fig apple' '1 apple;1 fig;1 pear;'
expect "digits and other bytes part words" 'a1b\0303\0251a' '2 a;1 b;'
long=$(printf '%05000d' 0 | tr 0 x)
expect "a very long word" "$long $long" "2 $long;"
echo "all cases passed"
