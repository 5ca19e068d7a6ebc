/* Prints the town of $THERMITE_SEED, or checks and measures the routes in $THERMITE_OUTPUT. */
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kCustomers = 80, kCapacity = 100, kDistricts = 4, kDepot = 0 };

typedef struct {
  long x, y, demand;
} Stop;

static Stop stops[kCustomers + 1];

/* Half the customers are scattered, and half live near one of the first few. */
static void make_town(long seed) {
  srand48(seed);
  for (int i = 0; i <= kCustomers; ++i) {
    const bool scattered = i <= kCustomers / 2;
    const Stop* centre = &stops[1 + i % kDistricts];
    stops[i].x = scattered ? lrand48() % 1000 : centre->x + lrand48() % 161 - 80;
    stops[i].y = scattered ? lrand48() % 1000 : centre->y + lrand48() % 161 - 80;
    stops[i].demand = i == kDepot ? 0 : 1 + lrand48() % 20;
  }
}

static int generate(void) {
  printf("%d %d\n", kCustomers, kCapacity);
  for (int i = 0; i <= kCustomers; ++i) printf("%ld %ld %ld\n", stops[i].x, stops[i].y, stops[i].demand);
  return 0;
}

static int refuse(const char* format, long number) {
  fprintf(stderr, format, number);
  return 1;
}

static int score(FILE* output) {
  bool served[kCustomers + 1] = {false};
  double distance = 0;
  long at = kDepot, next = 0, load = 0, vans = 0;
  for (; fscanf(output, "%ld", &next) == 1; at = next) {
    if (next < 0 || next > kCustomers) return refuse("there is no stop %ld\n", next);
    if (next != kDepot && served[next]) return refuse("customer %ld is served twice\n", next);
    served[next] = true;
    vans += at == kDepot && next != kDepot;
    load = next == kDepot ? 0 : load + stops[next].demand;
    if (load > kCapacity) return refuse("van %ld is overloaded\n", vans);
    distance += hypot(stops[next].x - stops[at].x, stops[next].y - stops[at].y);
  }
  if (!feof(output)) return refuse("what follows stop %ld is not a number\n", at);
  if (at != kDepot) return refuse("van %ld does not return to the depot\n", vans);
  for (long i = 1; i <= kCustomers; ++i) {
    if (!served[i]) return refuse("customer %ld is never served\n", i);
  }
  printf("METRIC distance=%.3f\nMETRIC vans=%ld\n", distance, vans);
  return 0;
}

int main(int argc, char** argv) {
  const char* seed = getenv("THERMITE_SEED");
  if (argc != 2 || !seed) return 2;
  make_town(atol(seed));
  if (strcmp(argv[1], "generate") == 0) return generate();
  FILE* output = fopen(getenv("THERMITE_OUTPUT"), "r");
  return output ? score(output) : 2;
}
