#include "cuda/emulator/emulator.hpp"
#include "llama_oracle.hpp"

namespace thermite::kernels::testing {
namespace {

TEST(Oracle, ExpertsAndDraftsAgreeOnOneEmulatedGpuAndOnTwo) {
  const std::unique_ptr<Device> first = open_emulated_device(ThreadOrder::descending);
  const std::unique_ptr<Device> second = open_emulated_device(ThreadOrder::ascending, std::size_t{12} << 30);
  for (const char* architecture : {"qwen3moe", "qwen35moe"}) {
    const Expected expected(architecture, 10);
    expected.check({first.get()});
    expected.check({second.get(), first.get()});
  }
}

}  // namespace
}  // namespace thermite::kernels::testing
