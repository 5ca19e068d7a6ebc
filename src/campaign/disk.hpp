#pragma once

#include <cstdint>
#include <optional>

#include "base/files.hpp"

namespace thermite::campaign {

// The free space under a data folder. While there is enough, a reserve file holds some back. It is given up
// when space runs out, so that the ledger can still open and say so. For any thread.
class Disk {
 public:
  // Without a floor: 1 GiB, or a twentieth of the file system if that is less.
  Disk(const fs::path& folder, std::optional<std::uint64_t> floor);

  std::uint64_t free_bytes() const;  // Zero if no more files can be made.
  std::uint64_t floor_bytes() const { return floor_; }
  bool is_low() const { return free_bytes() < floor_; }
  void tend_reserve() const;

 private:
  fs::path folder_;
  std::uint64_t floor_;
  std::uint64_t reserve_;
};

}  // namespace thermite::campaign
