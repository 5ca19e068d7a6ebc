#include <thermite/worker.h>

static int answer(const char* input, size_t size, thermite_output* output, void* state) {
  (void)input;
  (void)state;
  return thermite_printf(output, "%zu", size);
}

int main(void) { return thermite_serve(answer, NULL); }
