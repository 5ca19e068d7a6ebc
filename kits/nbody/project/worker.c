/* Answers each set of bodies with sums of its accelerations. Every body counts in one sum, with a weight
 * of its own, so no error can hide, and little time goes to printing. */
#include <thermite/worker.h>

#include "gravity.h"

enum { kSums = 4 };

static int answer(const char* input, size_t size, thermite_output* output, void* state) {
  (void)state;
  const double* values = (const double*)input;
  const size_t count = size / (4 * sizeof(double));
  const Bodies bodies = {count, values, values + count, values + 2 * count, values + 3 * count};
  Vector* accelerations = calloc(count + 1, sizeof(Vector));
  if (accelerations == NULL) return -1;
  accelerate(&bodies, accelerations);

  int status = 0;
  for (size_t first = 0; first < kSums; ++first) {
    Vector sum = {0, 0, 0};
    for (size_t i = first; i < count; i += kSums) {
      sum.x += accelerations[i].x * bodies.x[i];
      sum.y += accelerations[i].y * bodies.y[i];
      sum.z += accelerations[i].z * bodies.z[i];
    }
    status |= thermite_printf(output, "%.17g %.17g %.17g\n", sum.x, sum.y, sum.z);
  }
  free(accelerations);
  return status;
}

int main(void) { return thermite_serve(answer, NULL); }
