#include "sandbox/users/ownership.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <functional>

#include "base/tree.hpp"
#include "sandbox/enclosure.hpp"
#include "sandbox/users/arena.hpp"

namespace thermite::sandbox::users {
namespace {

void visit_all(const fs::path& top, const std::function<void(const fs::path&, const struct stat&)>& visit) {
  struct stat top_info{};
  if (lstat(top.c_str(), &top_info) != 0) return;
  visit(top, top_info);
  if (!S_ISDIR(top_info.st_mode)) return;
  walk_tree(top, [&](const std::string& path, const struct stat& info) {
    visit(top / path, info);
    return true;
  });
}

// Others may read and enter what its owner may, as they do on a read-only mount.
void settle(const fs::path& path, const struct stat& info) {
  const mode_t shared = info.st_mode & (S_IRUSR | S_IXUSR);
  const mode_t mode = (info.st_mode & S_IRWXU) | shared >> 3 | shared >> 6;
  if (!S_ISLNK(info.st_mode) && mode != (info.st_mode & ALLPERMS) && chmod(path.c_str(), mode) != 0)
    throw_errno("protect", path.native());
}

bool belongs_to(uid_t user, int folder, const std::string& name) {
  struct stat info{};
  return fstatat(folder, name.c_str(), &info, AT_SYMLINK_NOFOLLOW) == 0 && info.st_uid == user;
}

}  // namespace

void give_tree(const fs::path& tree, uid_t user) {
  fs::permissions(tree, fs::perms{0755});
  visit_all(tree, [&](const fs::path& path, const struct stat& info) {
    if (lchown(path.c_str(), user, user) != 0) throw_errno("hand over", path.native());
    settle(path, info);
  });
}

void settle_tree(const fs::path& tree) noexcept try { visit_all(tree, settle); } catch (...) {
  chmod(tree.c_str(), 0700);  // What cannot be made safe stays shut.
}

std::vector<std::string> processes_of(uid_t user, int proc) {
  std::vector<std::string> names = list_folder(proc);
  // A process can make its files in /proc root's, but not its folder.
  std::erase_if(names, [&](const std::string& name) {
    return std::isdigit(name.front()) == 0 || !belongs_to(user, proc, name);
  });
  return names;
}

std::vector<fs::path> shared_files_of(uid_t user) {
  std::vector<fs::path> files;
  for (const char* path : kSharedFolders) {
    const Fd folder(open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!folder) continue;
    for (const std::string& name : list_folder(folder.get())) {
      if (belongs_to(user, folder.get(), name)) files.push_back(fs::path(path) / name);
    }
  }
  return files;
}

std::uint64_t stored_bytes_of(const fs::path& path) {
  std::uint64_t total = 0;
  try {
    visit_all(path, [&](const fs::path&, const struct stat& info) {
      total += std::max<std::uint64_t>(info.st_blocks * 512, kLeastFileBytes);
    });
  } catch (const UnreadableTree&) {
    throw;
  } catch (const Error&) {
    if (errno != ENOENT && errno != ENOTDIR && errno != ELOOP) throw;  // Else it went this instant.
  }
  return total;
}

}  // namespace thermite::sandbox::users
