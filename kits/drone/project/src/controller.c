/* Twenty times a second, reads x, z, tilt and their speeds, and answers with the left and right thrusts.
   A position loop asks for a tilt, and a faster attitude loop holds it. */
#include <math.h>
#include <stdio.h>

static const double kGravity = 9.81, kUsualMass = 1.15, kInertiaPerArm = 0.02 / 0.15, kMostTilt = 0.5;
static const double kPositionGain = 3, kSpeedGain = 2.8, kTiltGain = 60, kTiltSpeedGain = 12;

typedef struct {
  double x, z, tilt, x_speed, z_speed, tilt_speed;
} Reading;

static void control(const Reading* now) {
  const double sideways = -kPositionGain * now->x - kSpeedGain * now->x_speed;
  const double upwards = kGravity - kPositionGain * now->z - kSpeedGain * now->z_speed;

  const double wanted_tilt = fmin(fmax(atan2(sideways, upwards), -kMostTilt), kMostTilt);
  const double total = kUsualMass * upwards / cos(now->tilt);
  const double difference =
      kInertiaPerArm * (kTiltGain * (wanted_tilt - now->tilt) - kTiltSpeedGain * now->tilt_speed);
  printf("%.3f %.3f\n", (total + difference) / 2, (total - difference) / 2);
  fflush(stdout);
}

int main(void) {
  Reading now;
  while (scanf("%lf %lf %lf %lf %lf %lf", &now.x, &now.z, &now.tilt, &now.x_speed, &now.z_speed,
               &now.tilt_speed) == 6) {
    control(&now);
  }
  return 0;
}
