#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "judge/session.hpp"

namespace thermite::judge {

// A build's link could not be made again.
class CannotLink : public Error {
 public:
  using Error::Error;
};

// A copy of a build, whose programs and shared libraries can be replaced by the same code in new layouts.
class Layouts {
 public:
  // `first` are the programs that the first draw links. Later draws link those that were opened meanwhile,
  // so a project's tests and tools cost nothing.
  Layouts(Session& session, const fs::path& build, const std::set<std::string>& first);

  const fs::path& checkout() const { return checkout_; }

  // In two halves, so that all sides can link at once. The second throws CannotLink.
  void start_drawing();
  void finish_drawing();
  // Since the last draw.
  const std::set<std::string>& opened();

 private:
  void watch_folders();

  Session& session_;
  ScratchFolder scratch_;
  fs::path checkout_;
  std::map<std::string, std::size_t> programs_;
  std::set<std::string> due_;
  Fd events_;
  std::map<int, fs::path> watched_;
  sandbox::Box linker_;
};

}  // namespace thermite::judge
