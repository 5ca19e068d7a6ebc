#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "gravity.h"

enum { kMost = 37 };

/* Bodies of mass 2 stand one apart along x, where the pull has a simple sum. */
static int row_is_right(size_t count) {
  double x[kMost];
  double mass[kMost];
  const double zero[kMost] = {0};
  Vector found[kMost];
  for (size_t i = 0; i < count; ++i) {
    x[i] = (double)i;
    mass[i] = 2;
  }
  accelerate(&(Bodies){count, x, zero, zero, mass}, found);
  for (size_t i = 0; i < count; ++i) {
    double expected = 0;
    for (size_t j = 0; j < count; ++j)
      expected += 2 * (x[j] - x[i]) * pow(pow(x[j] - x[i], 2) + SOFTENING, -1.5);
    if (!(fabs(found[i].x - expected) < 1e-5 && found[i].y == 0 && found[i].z == 0)) return 0;
  }
  return 1;
}

int main(void) {
  for (size_t count = 1; count <= kMost; ++count) {
    if (!row_is_right(count)) return printf("FAIL: a row of %zu bodies\n", count), EXIT_FAILURE;
  }
  puts("all cases passed");
  return EXIT_SUCCESS;
}
