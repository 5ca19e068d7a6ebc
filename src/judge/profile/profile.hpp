#pragma once

// Where a program's time goes. Its own code could forge this, so it is a hint and never evidence.

#include <nlohmann/json_fwd.hpp>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace thermite::judge {

// What one profiler saw. Shares are of all its samples.
struct ProfilePart {
  struct Function {
    std::string name;
    std::string file;  // Within the project, if it is the project's.
    bool is_editable = false;
    double self =
        0;  // With the code that cannot be edited beneath it, since only its callers can spare that.
    double total = 0;       // With all that it calls.
    std::string mostly_in;  // The function that cannot be edited in which much of `self` is spent, if any is.
  };
  struct Line {
    std::string file;
    std::size_t number = 0;
    double share = 0;
    std::string text;
  };
  struct Stack {
    std::vector<std::size_t> functions;  // The outermost first.
    double share = 0;
  };

  std::string language;
  std::string profiler;
  double editable_share = 0;
  std::vector<Function> functions;  // The editable ones first, and then by `self`.
  std::vector<Line> lines;          // The hottest editable ones.
  std::vector<Stack> stacks;
};

struct Profile {
  std::vector<ProfilePart> parts;  // The one that says most about the editable code first.
  std::size_t runs = 0;
  std::string note;  // Why a part is missing.
};

// Of the text that tools/profile.sh prints. Whatever its shape, the result is small, and each name one line.
std::vector<ProfilePart> read_samples(std::string_view text, const std::vector<std::string>& project_files,
                                      const std::function<bool(const std::string&)>& is_editable);

// Markdown, with about so many rows for each part.
std::string describe(const Profile& profile, std::size_t rows);

void to_json(nlohmann::json& object, const Profile& profile);
void from_json(const nlohmann::json& object, Profile& profile);

}  // namespace thermite::judge
