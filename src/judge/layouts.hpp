#pragma once

#include <map>
#include <set>
#include <string>

#include "judge/recorded_links.hpp"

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
  // Those that can be linked again, since the last draw.
  const std::set<std::string>& opened();
  // Those that were opened and never drawn.
  std::set<std::string> opened_as_built();

 private:
  void watch_folders();

  Session& session_;
  ScratchFolder scratch_;
  fs::path checkout_;
  Programs programs_;
  std::set<std::string> due_;
  std::set<std::string> ever_opened_;
  std::set<std::string> drawn_;
  Fd events_;
  std::map<int, fs::path> watched_;
  sandbox::Box linker_;
};

}  // namespace thermite::judge
