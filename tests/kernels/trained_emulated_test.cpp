#include <gtest/gtest.h>

#include "cuda/emulator/emulator.hpp"
#include "thermite/model.hpp"

namespace thermite::kernels {
namespace {

TEST(TrainedModel, TheEmulatedCudaKernelsWriteWhatTheCpuWrites) {
  const std::filesystem::path file = TOOLS_FOLDER "/models/small-Q4_K_M.gguf";
  if (!exists(file) || std::getenv("SLOW_TESTS") == nullptr)
    GTEST_SKIP() << "run scripts/setup-kernels --model, and set SLOW_TESTS=1";
  const auto write_on = [&](const std::unique_ptr<Device>& device) {
    const Model model(file, *device);
    return model.decode(generate(model, model.encode("Once upon a"), {.tokens = 4}).tokens);
  };
  const std::string text = write_on(open_emulated_device());
  EXPECT_EQ(text, write_on(open_device("cpu")));
  EXPECT_TRUE(text.starts_with(" time")) << text;
}

}  // namespace
}  // namespace thermite::kernels
