// worker DEVICE MODEL         serve
// worker DEVICE MODEL check   compare speculative decoding with plain decoding

#include <thermite/worker.h>

#include <algorithm>
#include <thermite/model.hpp>

#include "judge/request.hpp"

namespace {

using namespace thermite::kernels;

int check(const Model& model) {
  const std::vector<Token> prompt = model.encode("one two three four, one two three four, one two");
  const Generation plain = generate(model, prompt, {.tokens = 32, .stops_at_end = false});
  const Generation drafted = generate(model, prompt, {.tokens = 32, .stops_at_end = false, .drafts = 5});
  std::puts(plain.tokens == drafted.tokens ? "drafts change nothing" : "drafts change the text");
  return plain.tokens == drafted.tokens ? 0 : 1;
}

int serve(const Model& model) {
  Session session(model, {inference::kMostTokens});
  return thermite::serve([&](std::string_view request) {
    session.clear();
    return inference::answer(request, [&](inference::Tokens tokens) {
      const Token picked = session.read(tokens);
      std::vector<float> logits = session.logits();
      if (picked != std::ranges::max_element(logits) - logits.begin())
        throw Error("it did not pick the likeliest token");
      return logits;
    });
  });
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3) throw Error("usage: worker DEVICE MODEL [check]");
  const std::unique_ptr<Device> device = open_device(argv[1]);
  const Model model(argv[2], *device);
  return argc > 3 ? check(model) : serve(model);
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
