/* Copies and multiplies in two small loops. Each is fast only where it fits one line of the cache. */
#include <stdio.h>

enum { kCount = 4096, kRounds = 1500 };
static int first[kCount];
static int second[kCount];

__attribute__((noipa)) int copy_until_negative(const int* from, int* to, int count) {
  int at = 0;
  for (; at < count && from[at] >= 0; ++at) to[at] = from[at];
  return at;
}

__attribute__((noipa)) void fill(unsigned seed) {
  for (int i = 0; i < kCount; ++i) {
    seed = seed * 69069 + 1;
    first[i] = (int)(seed >> 24);
  }
}

__attribute__((noipa)) int dot(const int* one, const int* other, int count) {
  int sum = 0;
  for (int i = 0; i < count; ++i) sum += one[i] * other[i];
  return sum;
}

int main(void) {
  unsigned seed = 0;
  if (fread(&seed, sizeof seed, 1, stdin) != 1) return 1;
  fill(seed);
  long total = 0;
  for (int round = 0; round < kRounds; ++round)
    total += dot(first, second, copy_until_negative(first, second, kCount));
  return printf("%ld\n", total) < 0;
}
