/* A two-rotor drone in a vertical plane, whose target is the origin. Prints what the sensors read, and
   waits for the two thrusts before it takes the next step. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { kSteps = 100, kSettlingSteps = 50, kSubsteps = 10 };

/* SI units. */
static const double kStep = 0.05, kGravity = 9.81, kArm = 0.15, kInertia = 0.02, kDrag = 0.3;
static const double kEmptyMass = 1, kMostThrust = 12, kMotorLag = 0.03, kMostTilt = 1.2;

static uint64_t random_state;

/* SplitMix64. */
static double uniform(double low, double high) {
  uint64_t bits = random_state += 0x9e3779b97f4a7c15U;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
  return low + (high - low) * (double)((bits ^ (bits >> 31)) >> 11) * 0x1p-53;
}

static void print_reading(double value, double noise) { printf("%.4f ", value + uniform(-noise, noise)); }

static int refuse(const char* why) {
  fprintf(stderr, "%s\n", why);
  return 1;
}

int main(void) {
  const char* seed = getenv("THERMITE_LONG_SEED");
  if (!seed || sscanf(seed, "%16" SCNx64, &random_state) != 1) return 2;
  const double mass = kEmptyMass + uniform(0, 0.3), steady_wind = uniform(-6, 6);
  double x = uniform(-1, 1), z = uniform(-1, 1), tilt = 0, x_speed = 0, z_speed = 0, tilt_speed = 0;
  double left = mass * kGravity / 2, right = left, gust = 0;
  double last_left = left, last_right = right, miss_squares = 0, chatter = 0;

  for (int step = 0; step < kSteps; ++step) {
    print_reading(x, 0.02);
    print_reading(z, 0.02);
    print_reading(tilt, 0.01);
    print_reading(x_speed, 0.05);
    print_reading(z_speed, 0.05);
    print_reading(tilt_speed, 0.05);
    putchar('\n');
    fflush(stdout);
    double wanted_left = 0, wanted_right = 0;
    if (scanf("%lf %lf", &wanted_left, &wanted_right) != 2 || !isfinite(wanted_left + wanted_right)) {
      return refuse("expected two finite thrusts");
    }
    wanted_left = fmin(fmax(wanted_left, 0), kMostThrust);
    wanted_right = fmin(fmax(wanted_right, 0), kMostThrust);
    chatter += (fabs(wanted_left - last_left) + fabs(wanted_right - last_right)) / 2;
    last_left = wanted_left;
    last_right = wanted_right;

    gust = 0.95 * gust + uniform(-0.4, 0.4);
    const double dt = kStep / kSubsteps;
    for (int i = 0; i < kSubsteps; ++i) {
      left += dt * (wanted_left - left) / kMotorLag;
      right += dt * (wanted_right - right) / kMotorLag;
      x_speed += dt * ((left + right) * sin(tilt) + kDrag * (steady_wind + gust - x_speed)) / mass;
      z_speed += dt * (((left + right) * cos(tilt) - kDrag * z_speed) / mass - kGravity);
      tilt_speed += dt * (left - right) * kArm / kInertia;
      x += dt * x_speed;
      z += dt * z_speed;
      tilt += dt * tilt_speed;
    }
    if (fabs(tilt) > kMostTilt) return refuse("the drone tipped over");
    if (step >= kSettlingSteps) miss_squares += x * x + z * z;
  }
  fprintf(stderr, "METRIC miss=%g\n", sqrt(miss_squares / (kSteps - kSettlingSteps)));
  fprintf(stderr, "METRIC chatter=%g\n", chatter / kSteps);
  return 0;
}
