/* Searches and compares bytes in two small loops. Their speed also depends on how far apart they lie. */
#include <stdio.h>

enum { kBytes = 8192, kRounds = 900 };
static unsigned char first[kBytes + 1];
static unsigned char second[kBytes + 1];

__attribute__((noinline)) int find(const unsigned char* bytes, int count, unsigned char wanted) {
  int at = 0;
  while (at < count && bytes[at] != wanted) ++at;
  return at;
}

__attribute__((noinline)) void fill(unsigned seed) {
  for (int i = 0; i < kBytes; ++i) {
    seed = seed * 69069 + 1;
    first[i] = second[i] = (unsigned char)(seed >> 25);
  }
}

__attribute__((noinline)) int common_length(const unsigned char* one, const unsigned char* other, int count) {
  int at = 0;
  while (at < count && one[at] == other[at]) ++at;
  return at;
}

int main(void) {
  unsigned seed = 0;
  if (fread(&seed, sizeof seed, 1, stdin) != 1) return 1;
  fill(seed);
  long total = 0;
  for (int round = 0; round < kRounds; ++round) {
    const int marked = kBytes - 1 - round;
    total += first[marked];
    first[marked] = 255;
    total += find(first, kBytes, 255) + common_length(first, second, kBytes);
  }
  return printf("%ld\n", total) < 0;
}
