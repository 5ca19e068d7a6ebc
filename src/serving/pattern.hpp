#pragma once

#include <memory>
#include <string>

namespace thermite::serving {

// What a reply is forced to be, as templates/patterns.py writes it. For one thread at a time. All of these
// throw BadInput for a pattern that is too large or too slow.
class Pattern {
 public:
  static constexpr const char* kTooSlow =
      "the schema takes too long to follow; it may refer to itself at its start, or have choices that start "
      "alike";

  explicit Pattern(const std::string& text);

  // Whether a reply can start so. `text` is not empty.
  bool allows(std::string_view text) const;
  bool is_whole(std::string_view text) const;

 private:
  bool matches(std::string_view text, unsigned options) const;

  std::shared_ptr<void> code_;
  std::shared_ptr<void> stack_;
  std::shared_ptr<void> context_;
  std::shared_ptr<void> match_;
};

}  // namespace thermite::serving
