#include "sandbox/users/arena.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <string>

#include "base/error.hpp"

namespace thermite::sandbox::users {

fs::path folder_of(uid_t user) { return fs::path(kArena) / std::to_string(user); }

Fd take_turn(std::string_view name) {
  if (!fs::exists(kArena)) make_folder(kArena, 0711);
  Fd lock = open_file(fmt::format("{}/{}.lock", kArena, name), O_RDONLY | O_CREAT, 0600);
  if (TEMP_FAILURE_RETRY(flock(lock.get(), LOCK_EX)) != 0) throw_errno("lock", kArena);
  return lock;
}

void make_folder(const fs::path& path, mode_t mode, uid_t owner, gid_t group) {
  if ((mkdir(path.c_str(), mode) != 0 && errno != EEXIST) || chmod(path.c_str(), mode) != 0)
    throw_errno("create", path.native());
  if (chown(path.c_str(), owner, group) != 0) throw_errno("hand over", path.native());
}

}  // namespace thermite::sandbox::users
