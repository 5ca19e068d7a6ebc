#include "base/error.hpp"

#include <cerrno>
#include <system_error>

namespace thermite {

void throw_errno(std::string_view action, std::string_view subject) {
  const std::string cause = std::generic_category().message(errno);
  throw Error("cannot {}{}{}: {}", action, subject.empty() ? "" : " ", subject, cause);
}

}  // namespace thermite
