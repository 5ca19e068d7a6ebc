// What a program says of its own run: a profiler's samples, or the lines that ran.

#include <algorithm>

#include "base/json.hpp"
#include "fuzz/targets.hpp"
#include "judge/profile/profile.hpp"
#include "judge/reach/reach.hpp"

namespace thermite::fuzz {
namespace {

bool is_share(double value) { return value >= 0 && value <= 1 + 1e-9; }

bool accepts(std::string_view input) {
  static const std::vector<std::string> files{"src/a.c", "src/b/a.c", "lib/c.py", "d/E.java", "main.go"};
  const judge::Coverage coverage = judge::read_coverage(input, files);
  for (const auto& [file, lines] : coverage)
    require(std::ranges::count(files, file) == 1 && !lines.contains(0), "a line is one of the project's");

  const judge::Profile profile{
      judge::read_samples(input, files, [](const std::string& file) { return file != "main.go"; })};
  for (const judge::ProfilePart& part : profile.parts) {
    require(is_share(part.editable_share), "the editable code has a share");
    for (const auto& function : part.functions) {
      require(is_share(function.self) && is_share(function.total), "a function has a share");
      require((function.name + function.file).find('\n') == std::string::npos, "a name is one line");
    }
    for (const auto& stack : part.stacks)
      require(std::ranges::max(stack.functions) < part.functions.size(), "a stack has known functions");
  }
  require(judge::describe(Json::parse(Json(profile).dump()), 10) == describe(profile, 10),
          "a profile can be stored");
  return !coverage.empty() || !profile.parts.empty();
}

// NOLINTBEGIN(bugprone-suspicious-missing-comma)
std::vector<std::string> seeds() {
  return {
      "SF:/work/src/a.c\nDA:1,3\nDA:2,0\nend_of_record\nSF:./lib/c.py\r\nDA:7,1,hash\nSF:E.java\nDA:9,0\n",
      "part Native "
      "code\tsamples\n3\tmemcpy\037libc.so\0370\tparse\037/work/src/b/a.c\03712\tmain\037main.go\0373\n"
      "0.5\tstd::vector<std::pair<std::basic_string<char>, std::basic_string<char>>>::push_back(int&&) "
      "const\037../src/a.c\0377\npart Python\tframes\n1e3\tcafé\037lib/c.py\0372\npart GPU "
      "kernels\tnsys\n2\tgemv\n"};
}
// NOLINTEND(bugprone-suspicious-missing-comma)

}  // namespace

const Target kTraces{"traces", accepts, seeds};

}  // namespace thermite::fuzz
