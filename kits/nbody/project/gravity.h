#pragma once

#include <stddef.h>

/* Added to each squared distance, so that close bodies, and a body with itself, stay finite. */
#define SOFTENING 1e-3

typedef struct Bodies {
  size_t count;
  const double* x;
  const double* y;
  const double* z;
  const double* mass;
} Bodies;

typedef struct Vector {
  double x;
  double y;
  double z;
} Vector;

/* Sets each body's acceleration under the pull of all others, with G = 1. */
void accelerate(const Bodies* bodies, Vector* accelerations);
