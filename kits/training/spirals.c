/* Prints the data set of $THERMITE_LONG_SEED without its test labels, or scores $THERMITE_OUTPUT on them.
   The short seed would not do: a model could try all of its values, and so find the labels. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kTraining = 600, kTest = 200, kClasses = 3 };

static struct {
  double x, y;
  int label;
} points[kTraining + kTest];

/* SplitMix64, from 0 to 1. */
static double uniform(uint64_t* state) {
  uint64_t bits = *state += 0x9e3779b97f4a7c15U;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
  return (double)((bits ^ (bits >> 31)) >> 11) * 0x1p-53;
}

/* Each class is one arm of a spiral, blurred into its neighbours. */
static void make_points(uint64_t state) {
  const double rotation = uniform(&state), turns = 0.9 + 0.3 * uniform(&state);
  for (int i = 0; i < kTraining + kTest; ++i) {
    const int label = (int)(kClasses * uniform(&state));
    const double radius = sqrt(uniform(&state));
    const double blur = 0.2 * (uniform(&state) + uniform(&state) - 1);
    const double angle = 2 * M_PI * (rotation + turns * radius + (double)label / kClasses + blur);
    points[i].x = radius * cos(angle);
    points[i].y = radius * sin(angle);
    points[i].label = label;
  }
}

static int generate(void) {
  printf("%d %d\n", kTraining, kTest);
  for (int i = 0; i < kTraining + kTest; ++i) {
    printf("%.3f %.3f", points[i].x, points[i].y);
    if (i < kTraining) printf(" %d", points[i].label);
    putchar('\n');
  }
  return 0;
}

static int refuse(void) {
  fprintf(stderr, "expected %d lines of %d probabilities that sum to 1\n", kTest, kClasses);
  return 1;
}

static int score(FILE* output) {
  double loss = 0, right = 0;
  for (int i = kTraining; i < kTraining + kTest; ++i) {
    double chances[kClasses], sum = 0;
    int likeliest = 0;
    for (int c = 0; c < kClasses; ++c) {
      if (fscanf(output, "%lf", &chances[c]) != 1 || !(chances[c] >= 0)) return refuse();
      sum += chances[c];
      if (chances[c] > chances[likeliest]) likeliest = c;
    }
    if (fabs(sum - 1) > 1e-3) return refuse();
    loss -= log(fmax(chances[points[i].label] / sum, 1e-9));
    right += likeliest == points[i].label;
  }
  if (fscanf(output, " %*c") != EOF) return refuse();
  printf("METRIC loss=%g\nMETRIC accuracy=%g\n", loss / kTest, right / kTest);
  return 0;
}

int main(int argc, char** argv) {
  const char* seed = getenv("THERMITE_LONG_SEED");
  uint64_t state = 0;
  if (argc != 2 || !seed || sscanf(seed, "%16" SCNx64, &state) != 1) return 2;
  make_points(state);
  if (strcmp(argv[1], "generate") == 0) return generate();
  FILE* output = fopen(getenv("THERMITE_OUTPUT"), "r");
  return output ? score(output) : 2;
}
