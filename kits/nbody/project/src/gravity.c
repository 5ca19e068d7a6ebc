#include "gravity.h"

#include <math.h>

#include "tuning.h"

/* Mass over distance cubed. */
static double strength(double mass, double squared_distance) {
  const double distance = sqrt(squared_distance);
  return mass / distance / squared_distance;
}

static void pull_group(const Bodies* bodies, size_t first, Vector* accelerations) {
  double at[3][LANES];
  double sum[3][LANES] = {{0}};
  for (size_t lane = 0; lane < LANES; ++lane) {
    const size_t i = first + lane < bodies->count ? first + lane : first;
    at[0][lane] = bodies->x[i];
    at[1][lane] = bodies->y[i];
    at[2][lane] = bodies->z[i];
  }
  for (size_t j = 0; j < bodies->count; ++j) {
    for (size_t lane = 0; lane < LANES; ++lane) {
      const double dx = bodies->x[j] - at[0][lane];
      const double dy = bodies->y[j] - at[1][lane];
      const double dz = bodies->z[j] - at[2][lane];
      const double pull = strength(bodies->mass[j], dx * dx + dy * dy + dz * dz + SOFTENING);
      sum[0][lane] += pull * dx;
      sum[1][lane] += pull * dy;
      sum[2][lane] += pull * dz;
    }
  }
  for (size_t lane = 0; lane < LANES && first + lane < bodies->count; ++lane) {
    accelerations[first + lane] = (Vector){sum[0][lane], sum[1][lane], sum[2][lane]};
  }
}

void accelerate(const Bodies* bodies, Vector* accelerations) {
  for (size_t first = 0; first < bodies->count; first += LANES) pull_group(bodies, first, accelerations);
}
