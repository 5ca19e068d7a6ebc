#include "text/tokeniser.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstdio>
#include <queue>

namespace thermite::kernels {
namespace {

using std::size_t;
using std::string_view;

constexpr string_view kPieceSpace = "\u2581";

// BPE's vocabulary writes each byte as a visible character: itself, or else the next one from U+0100.
const std::array<std::string, 256>& visible_bytes() {
  static const auto table = [] {
    std::array<std::string, 256> all;
    for (int byte = 0, spare = 256; byte < 256; ++byte) {
      const int code = (byte > 32 && byte < 127) || (byte > 160 && byte != 173) ? byte : spare++;
      all[byte] = code < 128 ? std::string{static_cast<char>(code)}
                             : std::string{static_cast<char>(0xc0 | code >> 6),
                                           static_cast<char>(0x80 | (code & 63))};
    }
    return all;
  }();
  return table;
}

string_view first_character(string_view text) {
  return text.substr(0, std::clamp(std::countl_one(static_cast<unsigned char>(text.front())), 1, 4));
}

// Starts from single characters, and joins the neighbours of least cost, leftmost first, while any have a
// cost.
template <class Cost>
std::vector<string_view> merge(string_view text, const Cost& cost_of) {
  std::vector<string_view> symbols;
  for (string_view rest = text; !rest.empty(); rest.remove_prefix(symbols.back().size()))
    symbols.push_back(first_character(rest));
  const size_t end = symbols.size();
  std::vector<size_t> next(end);
  std::vector<size_t> previous(end + 1);
  for (size_t i = 0; i < end; ++i) previous[next[i] = i + 1] = i;

  using Pair = std::tuple<double, size_t, size_t>;  // The cost, the left symbol, and the bytes of both.
  std::priority_queue<Pair, std::vector<Pair>, std::greater<>> pairs;
  const auto consider = [&](size_t left) {
    if (next[left] == end) return;
    if (const std::optional<double> cost = cost_of(symbols[left], symbols[next[left]]))
      pairs.emplace(*cost, left, symbols[left].size() + symbols[next[left]].size());
  };
  for (size_t i = 0; i < end; ++i) consider(i);
  while (!pairs.empty()) {
    const auto [cost, left, bytes] = pairs.top();
    pairs.pop();
    const size_t right = next[left];
    if (symbols[left].empty() || right == end || symbols[left].size() + symbols[right].size() != bytes)
      continue;
    symbols[left] = {symbols[left].data(), bytes};
    symbols[right] = {};
    previous[next[left] = next[right]] = left;
    if (left != 0) consider(previous[left]);
    consider(left);
  }
  std::erase(symbols, string_view());
  return symbols;
}

}  // namespace

Tokeniser::Tokeniser(const Gguf& file)
    : texts_(file.texts("tokenizer.ggml.tokens")),
      kinds_(file.numbers("tokenizer.ggml.token_type")),
      scores_(file.numbers("tokenizer.ggml.scores")) {
  const string_view model = file.text("tokenizer.ggml.model", "none");
  if (model != "gpt2" && model != "llama")
    throw Error("its tokeniser is " + quote(model) + ", and not gpt2 or llama");
  kinds_.resize(texts_.size(), kNormal);
  scores_.resize(texts_.size());
  tokens_.reserve(texts_.size());
  for (Token token = 0; token < std::ssize(texts_); ++token) {
    tokens_[texts_[token]] = token;
    if (!texts_[token].empty() && (is(token, kControl) || is(token, kUserDefined) || is(token, kUnknown)))
      specials_.push_back(token);
  }
  std::ranges::stable_sort(specials_, std::greater(), [&](Token token) { return texts_[token].size(); });

  const bool is_pieces = model == "llama";
  if (!is_pieces) splitter_.emplace(file.text("tokenizer.ggml.pre", "default"));
  for (const string_view pair : file.texts("tokenizer.ggml.merges")) ranks_.emplace(pair, ranks_.size());
  starts_with_space_ = file.number("tokenizer.ggml.add_space_prefix", 1) != 0;

  const auto named = [&](const std::string& role, double usual) -> std::optional<Token> {
    const double id = file.number("tokenizer.ggml." + role + "_token_id", is_pieces ? usual : -1);
    return id >= 0 && id < static_cast<double>(texts_.size()) ? std::optional(static_cast<Token>(id))
                                                              : std::nullopt;
  };
  start_ = named("bos", 1);
  end_ = named("eos", 2);
  adds_start_ = file.number("tokenizer.ggml.add_bos_token", is_pieces || splitter_->is_llama3() ? 1 : 0) != 0;
  adds_end_ = file.number("tokenizer.ggml.add_eos_token", 0) != 0;
  for (const std::optional<Token> ending : {end_, named("eot", -1), named("eom", -1)}) {
    if (ending) endings_.push_back(*ending);
  }
  // Many files name only one of their endings.
  for (const string_view ending :
       {"<|im_end|>", "<|endoftext|>", "<|eot_id|>", "<|eom_id|>", "<|end_of_text|>"}) {
    if (tokens_.contains(ending)) endings_.push_back(tokens_.at(ending));
  }
}

std::vector<Token> Tokeniser::encode(string_view text) const {
  std::vector<Token> out;
  if (adds_start_ && start_) out.push_back(*start_);
  encode_from(text, 0, out);
  if (adds_end_ && end_) out.push_back(*end_);
  return out;
}

// The text holds none of the special tokens before `special`.
void Tokeniser::encode_from(string_view text, size_t special, std::vector<Token>& out) const {
  for (; !text.empty() && special < specials_.size(); ++special) {
    const string_view marker = texts_[specials_[special]];
    for (size_t at = text.find(marker); at != string_view::npos; at = text.find(marker)) {
      encode_from(text.substr(0, at), special + 1, out);
      out.push_back(specials_[special]);
      text.remove_prefix(at + marker.size());
    }
  }
  if (!text.empty()) splitter_ ? encode_pairs(text, out) : encode_pieces(text, out);
}

void Tokeniser::encode_pairs(string_view text, std::vector<Token>& out) const {
  const auto rank = [&](string_view left, string_view right) -> std::optional<double> {
    const auto found = ranks_.find(std::string(left).append(" ").append(right));
    return found == ranks_.end() ? std::nullopt : std::optional(static_cast<double>(found->second));
  };
  for (const string_view word : splitter_->split(text)) {
    std::string visible;
    for (const unsigned char byte : word) visible += visible_bytes()[byte];
    const bool is_whole = splitter_->is_llama3() && tokens_.contains(visible);
    for (const string_view symbol : is_whole ? std::vector<string_view>{visible} : merge(visible, rank)) {
      // Some vocabularies lack a few control characters, and llama.cpp leaves those out too.
      if (tokens_.contains(symbol)) out.push_back(tokens_.at(symbol));
    }
  }
}

void Tokeniser::encode_pieces(string_view text, std::vector<Token>& out) const {
  std::string spaced(starts_with_space_ ? kPieceSpace : "");
  for (const char& c : text) spaced += c == ' ' ? kPieceSpace : string_view(&c, 1);
  const auto cost = [&](string_view left, string_view right) -> std::optional<double> {
    const auto found = tokens_.find({left.data(), left.size() + right.size()});
    return found == tokens_.end() ? std::nullopt : std::optional(-scores_[found->second]);
  };
  for (const string_view symbol : merge(spaced, cost)) {
    if (tokens_.contains(symbol)) {
      out.push_back(tokens_.at(symbol));
      continue;
    }
    for (const unsigned char byte : symbol) {
      char name[8];
      std::snprintf(name, sizeof name, "<0x%02X>", byte);
      if (!tokens_.contains(name))
        throw Error(std::string("its vocabulary has no token for the byte ") + name);
      out.push_back(tokens_.at(name));
    }
  }
}

std::string Tokeniser::decode(Token token) const {
  if (token < 0 || token >= std::ssize(texts_) || is(token, kControl) || is(token, kUnused)) return {};
  string_view text = texts_[token];
  if (is(token, kUserDefined)) return std::string(text);
  if (unsigned char byte = 0; is(token, kByte) && text.size() == 6) {
    std::from_chars(&text[3], &text[5], byte, 16);
    return {static_cast<char>(byte)};
  }
  std::string out;
  while (!text.empty()) {
    const string_view character = first_character(text);
    const std::ptrdiff_t byte = splitter_
                                    ? std::ranges::find(visible_bytes(), character) - visible_bytes().begin()
                                    : (character == kPieceSpace ? ' ' : 256);
    out += byte < 256 ? std::string{static_cast<char>(byte)} : std::string(character);
    text.remove_prefix(character.size());
  }
  return out;
}

string_view Tokeniser::spelling(Token token) const {
  return token < 0 || token >= std::ssize(texts_) ? string_view() : texts_[token];
}

bool Tokeniser::ends_text(Token token) const { return std::ranges::count(endings_, token) > 0; }

}  // namespace thermite::kernels
