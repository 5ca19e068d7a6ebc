#include "sandbox/enclosure.hpp"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sandbox/bubblewrap.hpp"
#include "sandbox/isolation.hpp"
#include "sandbox/users/lease.hpp"
#include "sandbox/users/ownership.hpp"
#include "sandbox/users/user_enclosure.hpp"

namespace thermite::sandbox {

std::unique_ptr<Enclosure> enclose(const Spec& spec) {
  if (isolation() == Isolation::namespaces) return std::make_unique<Bubblewrap>(spec);
  return std::make_unique<users::UserEnclosure>(spec, isolation());
}

void hand_to_sandbox(const fs::path& tree) {
  if (isolation() == Isolation::namespaces) {
    hand_to_nobody(tree);
  } else {
    users::give_tree(tree, users::next_writer());
  }
}

std::string folder_state(int folder) {
  struct stat info{};
  if (fstat(folder, &info) != 0) throw_errno("inspect the sandbox's /tmp");
  return fmt::format(" {} {}.{}", info.st_mode, info.st_ctim.tv_sec, info.st_ctim.tv_nsec);
}

bool becomes_readable(int fd) {
  constexpr int kStartTimeoutMs = 30'000;
  pollfd request{fd, POLLIN, 0};
  return TEMP_FAILURE_RETRY(poll(&request, 1, kStartTimeoutMs)) > 0;
}

}  // namespace thermite::sandbox
