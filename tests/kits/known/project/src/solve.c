#include "../work.h"

void solve(const char* input, char* output) {
  work(1);
  answer(input, output);
}
