/* Reads the number of customers and a van's capacity, then x, y and demand for the depot (stop 0) and each
   customer. Prints a line for each van: its customers in order, then 0 for the return to the depot. */
#include <math.h>
#include <stdbool.h>
#include <stdio.h>

enum { kMostStops = 256, kDepot = 0 };

static int customers, capacity;
static int x[kMostStops], y[kMostStops], demand[kMostStops];

static double distance(int from, int to) { return hypot(x[from] - x[to], y[from] - y[to]); }

/* The nearest waiting customer whose order fits, or else the depot. */
static int next_stop(int at, int room, const bool* served) {
  int nearest = kDepot;
  for (int i = 1; i <= customers; ++i) {
    if (served[i] || demand[i] > room) continue;
    if (nearest == kDepot || distance(at, i) < distance(at, nearest)) nearest = i;
  }
  return nearest;
}

static void print_routes(void) {
  bool served[kMostStops] = {false};
  while (next_stop(kDepot, capacity, served) != kDepot) {
    int room = capacity;
    for (int at = next_stop(kDepot, room, served); at != kDepot; at = next_stop(at, room, served)) {
      printf("%d ", at);
      served[at] = true;
      room -= demand[at];
    }
    puts("0");
  }
}

int main(void) {
  if (scanf("%d %d", &customers, &capacity) != 2 || customers >= kMostStops) return 1;
  for (int i = 0; i <= customers; ++i) {
    if (scanf("%d %d %d", &x[i], &y[i], &demand[i]) != 3) return 1;
  }
  print_routes();
  return 0;
}
