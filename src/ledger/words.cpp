#include "ledger/words.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace thermite::ledger {

std::vector<std::string> quoted_words(const std::string& text) {
  std::string plain = printable(text);
  for (char& c : plain) {
    if (static_cast<unsigned char>(c) < 0x80)
      c = std::isalnum(c) == 0 ? ' ' : static_cast<char>(std::tolower(c));
  }
  std::vector<std::string> words;
  std::string_view rest = plain;
  for (std::string_view word; !(word = take_word(rest)).empty();)
    words.push_back(fmt::format("\"{}\"", word));
  return words;
}

std::string match_all(const std::string& words) {
  constexpr std::size_t kMostWords = 12;
  const std::vector<std::string> quoted = quoted_words(words);
  if (quoted.empty() || quoted.size() > kMostWords)
    throw BadInput("a search needs 1 to {} words", kMostWords);
  return join(quoted, " AND ");
}

}  // namespace thermite::ledger
