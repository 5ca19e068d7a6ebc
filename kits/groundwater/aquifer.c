/* Prints the aquifer of $THERMITE_SEED, or scores the heads in $THERMITE_OUTPUT against it. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kCells = 28, kSide = kCells + 2, kWells = 6 };

/* Whole numbers, which print exactly. */
static int conductivity[kSide][kSide], inflow[kSide][kSide];

static void make_aquifer(long seed) {
  srand48(seed);
  const double across = 0.4 * drand48(), down = 0.4 * drand48(), phase = 6 * drand48();
  for (int y = 0; y < kSide; ++y) {
    for (int x = 0; x < kSide; ++x) {
      conductivity[y][x] = (int)(20 * exp(sin(across * x + down * y + phase) + drand48()));
      inflow[y][x] = 5 + (int)(lrand48() % 10);
    }
  }
  for (int well = 0; well < kWells; ++well) {
    const long y = 1 + lrand48() % kCells, x = 1 + lrand48() % kCells;
    inflow[y][x] -= 100 + (int)(lrand48() % 200);
  }
}

static int generate(void) {
  printf("%d\n", kCells);
  for (int y = 0; y < kSide; ++y) {
    for (int x = 0; x < kSide; ++x) printf("%d %d\n", conductivity[y][x], inflow[y][x]);
  }
  return 0;
}

static int refuse(void) {
  fprintf(stderr, "expected %d finite heads\n", kCells * kCells);
  return 1;
}

static int score(FILE* output) {
  static double head[kSide][kSide];
  for (int y = 1; y <= kCells; ++y) {
    for (int x = 1; x <= kCells; ++x) {
      if (fscanf(output, "%lf", &head[y][x]) != 1 || !isfinite(head[y][x])) return refuse();
    }
  }
  if (fscanf(output, " %*c") != EOF) return refuse();

  static const int kNeighbours[4][2] = {{0, 1}, {1, 0}, {0, -1}, {-1, 0}};
  double imbalance_squares = 0, inflow_squares = 0;
  for (int y = 1; y <= kCells; ++y) {
    for (int x = 1; x <= kCells; ++x) {
      double imbalance = inflow[y][x];
      for (int i = 0; i < 4; ++i) {
        const int ny = y + kNeighbours[i][0], nx = x + kNeighbours[i][1];
        const double here = conductivity[y][x], there = conductivity[ny][nx];
        imbalance += 2 * here * there / (here + there) * (head[ny][nx] - head[y][x]);
      }
      imbalance_squares += imbalance * imbalance;
      inflow_squares += inflow[y][x] * inflow[y][x];
    }
  }
  printf("METRIC residual=%g\n", sqrt(imbalance_squares / inflow_squares));
  return 0;
}

int main(int argc, char** argv) {
  const char* seed = getenv("THERMITE_SEED");
  if (argc != 2 || !seed) return 2;
  make_aquifer(atol(seed));
  if (strcmp(argv[1], "generate") == 0) return generate();
  FILE* output = fopen(getenv("THERMITE_OUTPUT"), "r");
  return output ? score(output) : 2;
}
