/* Reads n, then the conductivity and inflow of (n + 2)^2 cells, row by row. The outer ring is held at a
   head of zero. Prints the heads of the n^2 inner cells, by five-point finite volumes. */
#include <math.h>
#include <stdio.h>

enum { kMostSide = 130, kSweepsPerTest = 10 };

static const double kTolerance = 5e-7;

typedef double Grid[kMostSide][kMostSide];

static int n;
static Grid conductivity, inflow, head;
static Grid east, south; /* The conductances of a cell's faces. */

static double harmonic_mean(double a, double b) { return 2 * a * b / (a + b); }

static double conductance(int y, int x) {
  return east[y][x] + east[y][x - 1] + south[y][x] + south[y - 1][x];
}

static double imbalance(int y, int x) {
  return inflow[y][x] + east[y][x] * head[y][x + 1] + east[y][x - 1] * head[y][x - 1] +
         south[y][x] * head[y + 1][x] + south[y - 1][x] * head[y - 1][x] - conductance(y, x) * head[y][x];
}

static double residual(void) {
  double squares = 0;
  for (int y = 1; y <= n; ++y) {
    for (int x = 1; x <= n; ++x) squares += imbalance(y, x) * imbalance(y, x);
  }
  return sqrt(squares);
}

/* Gauss-Seidel. */
static void sweep(void) {
  for (int y = 1; y <= n; ++y) {
    for (int x = 1; x <= n; ++x) head[y][x] += imbalance(y, x) / conductance(y, x);
  }
}

int main(void) {
  if (scanf("%d", &n) != 1 || n < 1 || n + 2 > kMostSide) return 1;
  for (int y = 0; y < n + 2; ++y) {
    for (int x = 0; x < n + 2; ++x) {
      if (scanf("%lf %lf", &conductivity[y][x], &inflow[y][x]) != 2) return 1;
    }
  }
  for (int y = 0; y <= n; ++y) {
    for (int x = 0; x <= n; ++x) {
      east[y][x] = harmonic_mean(conductivity[y][x], conductivity[y][x + 1]);
      south[y][x] = harmonic_mean(conductivity[y][x], conductivity[y + 1][x]);
    }
  }

  const double enough = kTolerance * residual();
  while (residual() > enough) {
    for (int i = 0; i < kSweepsPerTest; ++i) sweep();
  }
  for (int y = 1; y <= n; ++y) {
    for (int x = 1; x <= n; ++x) printf("%.12g\n", head[y][x]);
  }
  return 0;
}
