#include "../work.h"

int main(void) {
  char output[kOutputBytes] = "";
  solve("16\n", output);
  if (strcmp(output, "4\n") != 0) return printf("FAIL: the root of 16 is not %s\n", output), EXIT_FAILURE;
  puts("all cases passed");
  return EXIT_SUCCESS;
}
