/* Sorts random numbers by insertion. Its inner loop is fast only where it fits one line of the cache. */
#include <stdio.h>

enum { kCount = 6000 };
static int numbers[kCount];

__attribute__((noinline)) void fill(unsigned seed) {
  for (int i = 0; i < kCount; ++i) {
    seed = seed * 69069 + 1;
    numbers[i] = (int)(seed >> 4);
  }
}

__attribute__((noinline)) void sort(int* values, int count) {
  for (int next = 1; next < count; ++next) {
    const int value = values[next];
    int place = next;
    while (place > 0 && values[place - 1] > value) {
      values[place] = values[place - 1];
      --place;
    }
    values[place] = value;
  }
}

int main(void) {
  unsigned seed = 0;
  if (fread(&seed, sizeof seed, 1, stdin) != 1) return 1;
  fill(seed);
  sort(numbers, kCount);
  return printf("%d\n", numbers[kCount / 2]) < 0;
}
