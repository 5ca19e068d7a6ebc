#include "base/files.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/error.hpp"
#include "base/hash.hpp"

namespace thermite {
namespace {

// False when a read failed, with errno set.
bool append_up_to(int fd, std::size_t limit, std::string& content) {
  std::array<char, 65536> buffer;
  while (content.size() < limit) {
    const ssize_t count = ::read(fd, buffer.data(), std::min(buffer.size(), limit - content.size()));
    if (count == 0) break;
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) content.append(buffer.data(), static_cast<std::size_t>(count));
  }
  return true;
}

}  // namespace

void Fd::close() {
  if (fd_ >= 0) ::close(std::exchange(fd_, -1));
}

Fd open_file(const fs::path& path, int flags, unsigned mode) {
  Fd fd(::open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!fd) throw_errno("open", path.native());
  return fd;
}

Pipe make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("make a pipe");
  return {Fd(ends[0]), Fd(ends[1])};
}

Fd memory_file() {
  Fd fd(memfd_create("thermite", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!fd) throw_errno("make a file in memory");
  return fd;
}

Fd sealed_memory_file(std::string_view content) {
  Fd fd = memory_file();
  write_all(fd.get(), content);
  if (fcntl(fd.get(), F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL) != 0 ||
      lseek(fd.get(), 0, SEEK_SET) != 0) {
    throw_errno("seal a file in memory");
  }
  return fd;
}

std::string read_up_to(int fd, std::size_t limit) {
  std::string content;
  if (!append_up_to(fd, limit, content)) throw_errno("read a file");
  return content;
}

std::string read_whole(int fd, std::size_t limit) {
  const off_t size = lseek(fd, 0, SEEK_END);
  if (size < 0 || lseek(fd, 0, SEEK_SET) != 0) throw_errno("rewind a file");
  std::string content;
  content.reserve(std::min(static_cast<std::size_t>(size), limit));
  if (!append_up_to(fd, limit, content)) throw_errno("read a file");
  return content;
}

std::string read_file(const fs::path& path, std::size_t limit) {
  std::string content;
  if (!append_up_to(open_file(path, O_RDONLY).get(), limit, content)) throw_errno("read", path.native());
  return content;
}

std::optional<std::string> try_read_at(int folder_fd, const std::string& path) {
  const Fd fd(openat(folder_fd, path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string content;
  if (!fd || !append_up_to(fd.get(), kNoSizeLimit, content)) return std::nullopt;
  return content;
}

std::optional<std::string> try_read(const fs::path& path) { return try_read_at(AT_FDCWD, path.native()); }

void write_all(int fd, std::string_view content) {
  while (!content.empty()) {
    const ssize_t count = ::write(fd, content.data(), content.size());
    if (count < 0 && errno != EINTR) throw_errno("write a file");
    if (count > 0) content.remove_prefix(static_cast<std::size_t>(count));
  }
}

void write_file(const fs::path& path, std::string_view content, unsigned mode) {
  if (path.has_parent_path()) fs::create_directories(path.parent_path());
  write_all(open_file(path, O_WRONLY | O_CREAT | O_TRUNC, mode).get(), content);
}

void replace_file(const fs::path& path, std::string_view content) {
  const fs::path draft = path.native() + "." + random_hex(6);
  write_file(draft, content);
  fs::rename(draft, path);
}

bool is_within(const fs::path& path, const fs::path& folder) {
  const fs::path relative = path.lexically_normal().lexically_relative(folder.lexically_normal());
  return !relative.empty() && *relative.begin() != "..";
}

void make_private_folder(const fs::path& path) {
  if (!fs::exists(path)) {
    fs::create_directories(path);
    fs::permissions(path, fs::perms::owner_all);
  }
  struct stat info{};
  if (stat(path.c_str(), &info) != 0) throw_errno("inspect", path.native());
  if (!S_ISDIR(info.st_mode)) throw BadInput("{} is not a folder", path.native());
  if (info.st_uid != geteuid()) throw BadInput("{} belongs to another user", path.native());
}

void flush_file_system(const fs::path& path) {
  if (syncfs(open_file(path, O_RDONLY).get()) != 0) throw_errno("flush", path.native());
}

Fd try_lock(const fs::path& path, LockKind kind) {
  Fd fd = open_file(path, fs::is_directory(path) ? O_RDONLY : O_RDONLY | O_CREAT, 0600);
  if (flock(fd.get(), (kind == LockKind::shared ? LOCK_SH : LOCK_EX) | LOCK_NB) == 0) return fd;
  if (errno != EWOULDBLOCK) throw_errno("lock", path.native());
  return {};
}

}  // namespace thermite
