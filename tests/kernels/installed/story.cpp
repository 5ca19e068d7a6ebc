#include <cstdio>
#include <thermite/model.hpp>

int main(int, char** argv) try {
  using namespace thermite::kernels;
  const auto device = open_device("cpu");
  const Model model(argv[1], *device);
  const Generation reply = generate(model, model.encode("Once upon a time"), {.tokens = 5});
  return reply.tokens.size() == 5 && !model.decode(reply.tokens).empty() ? 0 : 1;
} catch (const std::exception& failure) {
  std::puts(failure.what());
  return 1;
}
