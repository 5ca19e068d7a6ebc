// A file of `kernel save-logits`.

#include <cmath>

#include "base/files.hpp"
#include "base/tree.hpp"
#include "fuzz/targets.hpp"
#include "thermite/model.hpp"
#include "tiny_model.hpp"

namespace thermite::fuzz {
namespace {

struct Tiny {
  std::unique_ptr<kernels::Device> device = kernels::open_device("cpu", 1);
  Fd file = sealed_memory_file(kernels::testing::tiny_model("llama", {kernels::Type::q8_0}).bytes());
  kernels::Model model{path_of(file), {device.get()}, {.context = 8}};
};

const Tiny& tiny() {
  static const Tiny made;
  return made;
}

bool accepts(std::string_view input) try {
  const Fd file = sealed_memory_file(input);
  const kernels::Divergence found = kernels::compare_with_saved(tiny().model, path_of(file)).whole;
  require(found.tokens > 0 && std::isfinite(found.mean_kl), "a divergence is a number");
  return true;
} catch (const kernels::Error&) {
  return false;
}

std::vector<std::string> seeds() {
  const ScratchFolder scratch;
  const std::vector<kernels::Token> tokens{5, 9, 2, 7, 1};
  kernels::save_logits({path_of(tiny().file), tiny().device.get(), tokens, 3, 2}, scratch.path() / "saved");
  return {read_file(scratch.path() / "saved")};
}

}  // namespace

const Target kLogits{"logits", accepts, seeds};

}  // namespace thermite::fuzz
