// worker DEVICE MODEL

#include <thermite/worker.h>
#include <thermite/model.hpp>

#include "judge/request.hpp"

int main(int argc, char** argv) try {
  using namespace thermite::kernels;
  if (argc != 3) throw Error("usage: worker DEVICE MODEL");
  const std::unique_ptr<Device> device = open_device(argv[1]);
  const Model model(argv[2], *device);
  Session session(model, {inference::kMostTokens});
  const auto prefill = [&](inference::Tokens prompt) {
    session.clear();
    session.read(prompt);
  };
  const auto decode = [&](inference::Tokens token, std::string& reply) {
    session.read(token, [&](std::span<const float> logits) { inference::append(reply, logits); });
  };
  return thermite::serve(
      [&](std::string_view request) { return inference::answer(request, prefill, decode); });
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
