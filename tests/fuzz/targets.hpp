#pragma once

// The parsers that we wrote, as libFuzzer (fuzzer.cpp) and the tests (replay_test.cpp) call them.

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.hpp"

namespace thermite::fuzz {

struct Target {
  const char* name;
  // False for an input that is refused as the parser promises. Whatever it throws is a finding.
  bool (*accepts)(std::string_view input);
  // Each is accepted.
  std::vector<std::string> (*seeds)();
};

extern const Target kGguf, kImporters, kLogits, kMetrics, kObjects, kPatches, kQuotes, kReplies, kTraces,
    kWorker;
inline const Target* const kTargets[] = {&kGguf,    &kImporters, &kLogits,  &kMetrics, &kObjects,
                                         &kPatches, &kQuotes,    &kReplies, &kTraces,  &kWorker};

inline std::string path_of(const Fd& file) { return "/proc/self/fd/" + std::to_string(file.get()); }

inline void require(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(promise);
}

}  // namespace thermite::fuzz
