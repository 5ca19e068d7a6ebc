#pragma once

// How much of the editable code a kit runs.

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "judge/inputs.hpp"
#include "judge/source_files.hpp"

namespace thermite::judge {

// Of the champion. Sets the evidence's `reach`.
void measure_reach(JobContext& context, const Prepared& prepared);

// Whether the candidate changes executable lines, and neither the inputs nor the checks run any of them.
// False where that cannot be known.
bool changes_only_unreached_lines(JobContext& context, const Prepared& prepared);

// Which lines of a commit run. The commit is built once more with each language's own coverage tool, by the
// scripts in tools/. Its own code writes the counts, so they can catch a mistake, but not a lie.

// By file, each executable line and whether it ran. A file of which no tool knows is absent.
using Coverage = std::map<std::string, std::map<std::size_t, bool>>;

// Reads LCOV's SF and DA lines.
Coverage read_coverage(std::string_view lcov, const std::vector<std::string>& files);

// The coverage tools could not tell.
class UnknownReach : public Error {
 public:
  using Error::Error;
};

// Of editable files. All throw UnknownReach.
class CoveredBuild {
 public:
  CoveredBuild(JobContext& context, const Prepared& prepared, const std::string& commit);

  // What the build itself ran, such as a generator of tables, otherwise counts with the inputs.
  void forget_the_build();
  // Never on held-out cases.
  Coverage of_inputs();
  Coverage of_checks();

 private:
  sandbox::Result run(const kit::Step& step, int input = -1);
  Coverage collect();

  JobContext& context_;
  const Prepared& prepared_;
  ScratchFolder scratch_;
  std::vector<std::string> files_;
  std::optional<sandbox::Box> box_;
};

}  // namespace thermite::judge
