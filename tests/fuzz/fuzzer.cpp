// FUZZ_TARGET=NAME fuzzer CORPUS [libFuzzer's flags]. scripts/fuzz runs it.

#include <cstdint>

#include "base/process.hpp"
#include "fuzz/targets.hpp"

namespace {
const thermite::fuzz::Target* target = nullptr;
}

extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  using namespace thermite;
  for (const fuzz::Target* each : fuzz::kTargets) {
    if (each->name == environment("FUZZ_TARGET")) target = each;
  }
  fuzz::require(target != nullptr && *count > 1,
                "FUZZ_TARGET names a target, and a corpus or a file follows");
  const fs::path corpus = (*arguments)[1];
  if (!fs::is_directory(corpus)) return 0;
  for (int number = 0; const std::string& seed : target->seeds())
    write_file(corpus / ("seed-" + std::to_string(++number)), seed);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  target->accepts({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
