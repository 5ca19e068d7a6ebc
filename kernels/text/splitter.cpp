#include "text/splitter.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "format/gguf.hpp"

namespace thermite::kernels {
namespace {

bool names_llama3(std::string_view family) {
  return family == "llama3" || family == "llama-v3" || family == "llama-bpe";
}

// These belong to each model's published tokeniser. Each pattern cuts up the pieces that the one before left.
std::vector<std::string> patterns_of(std::string_view family) {
  const std::string endings = "'s|'t|'re|'ve|'m|'ll|'d";
  const std::string spaces = R"(|\s+(?!\S)|\s+)";
  const std::string gpt2 = endings + R"(| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+)" + spaces;
  const auto with_lines = [&](const std::string& letters, const std::string& digits) {
    return "(?i:" + endings + R"()|[^\r\n\p{L}\p{N}]?[)" + letters + "]+|" + digits + R"(| ?[^\s)" + letters +
           R"(\p{N}]+[\r\n]*|\s*[\r\n]+)" + spaces;
  };
  if (family == "default") return {R"([\p{P}$+<=>^~|]+)", gpt2, R"(\p{N}+)", "[0-9]{3}"};
  if (family == "gpt-2") return {gpt2};
  if (family == "smollm" || family == "starcoder") return {R"(\p{N})", gpt2};
  if (names_llama3(family)) return {with_lines(R"(\p{L})", R"(\p{N}{1,3})")};
  if (family == "qwen2" || family == "deepseek-r1-qwen") return {with_lines(R"(\p{L})", R"(\p{N})")};
  if (family == "qwen35") return {with_lines(R"(\p{L}\p{M})", R"(\p{N})")};
  throw Error(
      "its way of splitting words, " + quote(family) +
      ", is not one of default, gpt-2, smollm, starcoder, llama-bpe, qwen2, deepseek-r1-qwen and qwen35");
}

PCRE2_SPTR bytes_of(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

}  // namespace

Splitter::Splitter(std::string_view family) : is_llama3_(names_llama3(family)) {
  for (const std::string& pattern : patterns_of(family)) {
    int error = 0;
    PCRE2_SIZE where = 0;
    pcre2_code* code =
        pcre2_compile(bytes_of(pattern), pattern.size(), PCRE2_UTF | PCRE2_UCP, &error, &where, nullptr);
    if (code == nullptr) throw std::runtime_error("PCRE2 was built without Unicode");
    patterns_.emplace_back(code, pcre2_code_free);
  }
}

std::vector<std::string_view> Splitter::split(std::string_view text) const {
  const std::shared_ptr<pcre2_match_data> match(pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  const PCRE2_SIZE* found = pcre2_get_ovector_pointer(match.get());
  std::vector<std::string_view> pieces{text};
  for (const std::shared_ptr<void>& pattern : patterns_) {
    std::vector<std::string_view> smaller;
    for (const std::string_view piece : pieces) {
      std::size_t at = 0;
      while (at < piece.size()) {
        // Only the first match checks the UTF-8, which takes as long as the whole piece.
        const int result =
            pcre2_match(static_cast<const pcre2_code*>(pattern.get()), bytes_of(piece), piece.size(), at,
                        at == 0 ? 0 : PCRE2_NO_UTF_CHECK, match.get(), nullptr);
        if (result == PCRE2_ERROR_NOMATCH) break;
        if (result <= PCRE2_ERROR_UTF8_ERR1 && result >= PCRE2_ERROR_UTF8_ERR21)
          throw Error("the text is not valid UTF-8");
        if (result < 0) throw Error("the text has a run of characters that is too long to split into words");
        if (found[0] > at) smaller.push_back(piece.substr(at, found[0] - at));
        smaller.push_back(piece.substr(found[0], found[1] - found[0]));
        at = found[1];
      }
      if (at < piece.size()) smaller.push_back(piece.substr(at));
    }
    pieces = std::move(smaller);
  }
  return pieces;
}

}  // namespace thermite::kernels
