#include "campaign/disk.hpp"

#include <fcntl.h>
#include <sys/statvfs.h>

#include <algorithm>

#include "base/units.hpp"

namespace thermite::campaign {

Disk::Disk(const fs::path& folder, std::optional<std::uint64_t> floor) : folder_(folder) {
  make_private_folder(folder);
  floor_ = floor.value_or(std::min<std::uint64_t>(kGiB, fs::space(folder).capacity / 20));
  reserve_ = std::min(8 * kMiB, floor_ / 4);
  tend_reserve();
}

std::uint64_t Disk::free_bytes() const {
  constexpr fsfilcnt_t kFewestInodes = 1000;
  struct statvfs space{};
  if (statvfs(folder_.c_str(), &space) != 0 || (space.f_files > 0 && space.f_favail < kFewestInodes))
    return 0;
  return space.f_bavail * space.f_frsize;
}

void Disk::tend_reserve() const {
  const fs::path file = folder_ / "reserve";
  const std::uint64_t free = free_bytes();
  std::error_code ignored;
  if (free < reserve_) {
    fs::remove(file, ignored);
  } else if (free > floor_ + 2 * reserve_ && !fs::exists(file, ignored)) {
    const Fd made(open(file.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    if (made) posix_fallocate(made.get(), 0, static_cast<off_t>(reserve_));
  }
}

}  // namespace thermite::campaign
