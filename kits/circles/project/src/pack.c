// Prints 26 circles in a unit square, each as x, y and its radius. They may touch, but the check allows no
// overlap at all, so leave room for rounding.

#include <stdio.h>

enum { kColumns = 6, kCount = 26 };

int main(void) {
  const double radius = 0.5 / kColumns;
  for (int i = 0; i < kCount; ++i) {
    const int row = i / kColumns;
    printf("%.15f %.15f %.15f\n", (2 * (i % kColumns) + 1) * radius, (2 * row + 1) * radius, radius - 1e-12);
  }
  return 0;
}
