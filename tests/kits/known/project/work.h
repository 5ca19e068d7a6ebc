#pragma once

/* All that any candidate in the tests needs. */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { kOutputBytes = 256 };

void solve(const char* input, char* output);

/* A few milliseconds for each unit. */
static inline void work(int units) {
  for (volatile long i = 0; i < units * 2000000L; i = i + 1) {
  }
}

static inline void answer(const char* input, char* output) {
  snprintf(output, kOutputBytes, "%.17g\n", sqrt(strtod(input, NULL)));
}

static inline void occupy(size_t mebibytes) {
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
  if (mmap(NULL, mebibytes << 20, PROT_READ | PROT_WRITE, flags, -1, 0) == MAP_FAILED) abort();
}

static inline int is_unit_test(void) { return strcmp(program_invocation_short_name, "unit") == 0; }
