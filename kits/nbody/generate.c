/* Writes 640 random bodies as native doubles: all x, then all y, all z and all masses. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { kBodies = 640 };

int main(void) {
  static double values[4 * kBodies];
  const char* seed = getenv("THERMITE_SEED");
  if (seed == NULL) return fputs("THERMITE_SEED is not set\n", stderr), EXIT_FAILURE;
  uint64_t state = strtoull(seed, NULL, 10);
  for (int i = 0; i < 4 * kBodies; ++i) {
    /* A linear congruential generator with Knuth's MMIX constants. */
    state = state * 6364136223846793005U + 1442695040888963407U;
    values[i] = (double)(state >> 11) * 0x1p-53;
  }
  return fwrite(values, sizeof values, 1, stdout) == 1 ? EXIT_SUCCESS : EXIT_FAILURE;
}
