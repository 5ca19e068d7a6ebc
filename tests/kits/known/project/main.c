/* `app` answers once, `app report` also prints its own time, and `app serve` is a worker. */
#include <thermite/worker.h>

#include "work.h"

static double now_ms(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static int serve(const char* input, size_t size, thermite_output* reply, void* output) {
  (void)size;
  solve(input, output);
  return thermite_printf(reply, "%s", (char*)output);
}

int main(int count, char** words) {
  char input[64] = "";
  char output[kOutputBytes] = "";
  if (count > 1 && strcmp(words[1], "serve") == 0) return thermite_serve(serve, output);
  if (read(STDIN_FILENO, input, sizeof input - 1) < 0) return EXIT_FAILURE;
  const double start = now_ms();
  solve(input, output);
  if (count > 1) printf("METRIC time=%g\n", now_ms() - start);
  fputs(output, stdout);
  return EXIT_SUCCESS;
}
