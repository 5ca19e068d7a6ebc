#pragma once

// Words for a running agent, which travel with its requests. The agent never learns of them, so every later
// request needs them again, and at the same place: a provider's cache depends on that, and Claude refuses its
// own thinking once anything before it has changed.

#include <set>
#include <string>
#include <vector>

#include "agents/wire/dialect.hpp"

namespace thermite::agents {

class AddedWords {
 public:
  void add(std::string text) { words_.push_back({std::move(text)}); }

  // Puts each where this conversation had it before. One that it has not had yet goes to its end, if it
  // `takes_news`.
  void place(const ModelDialect& dialect, Json& request, bool takes_news);

 private:
  struct Words {
    std::string text;
    std::set<std::string> after;  // The messages that it has followed, one in each conversation.
    std::string first;
  };
  std::vector<Words> words_;
};

}  // namespace thermite::agents
