#pragma once

#include <cstdint>
#include <vector>

#include "sandbox/spec.hpp"

namespace thermite::sandbox::users {

// The files that a sandbox may open: the system's, the shared folders and its mounts.
class LandlockRules {
 public:
  // Throws Unavailable.
  LandlockRules(const std::vector<Mount>& mounts, const fs::path& view);

  int descriptor() const { return ruleset_.get(); }
  bool lets_read(const fs::path& path) const;

 private:
  void allow(const fs::path& path, std::uint64_t access);

  Fd ruleset_;
  std::uint64_t handled_ = 0;
  std::vector<fs::path> readable_;
};

}  // namespace thermite::sandbox::users
