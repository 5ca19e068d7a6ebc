#pragma once

#include <unordered_map>

#include "format/gguf.hpp"
#include "text/splitter.hpp"
#include "thermite/kernels.hpp"

namespace thermite::kernels {

// Byte-level BPE (tokenizer.ggml.model is gpt2) and SentencePiece (llama). It must not outlive the file.
class Tokeniser {
 public:
  explicit Tokeniser(const Gguf& file);

  std::vector<Token> encode(std::string_view text) const;
  std::string decode(Token token) const;
  bool ends_text(Token token) const;
  // Empty for a token beyond the vocabulary.
  std::string_view spelling(Token token) const;
  std::optional<Token> start() const { return start_; }
  std::optional<Token> end() const { return end_; }
  bool adds_start() const { return adds_start_ && start_; }

 private:
  enum Kind : std::uint8_t { kNormal = 1, kUnknown, kControl, kUserDefined, kUnused, kByte };

  void encode_from(std::string_view text, std::size_t special, std::vector<Token>& out) const;
  void encode_pairs(std::string_view text, std::vector<Token>& out) const;
  void encode_pieces(std::string_view text, std::vector<Token>& out) const;
  bool is(Token token, Kind kind) const { return kinds_[token] == static_cast<int>(kind); }

  std::vector<std::string_view> texts_;
  std::vector<double> kinds_;
  std::unordered_map<std::string_view, Token> tokens_;
  std::vector<Token> specials_;  // The longest first.
  std::vector<Token> endings_;
  std::optional<Token> start_;
  std::optional<Token> end_;
  bool adds_start_ = false;
  bool adds_end_ = false;

  std::optional<Splitter> splitter_;  // Only for BPE, as the ranks.
  std::unordered_map<std::string_view, std::size_t> ranks_;

  std::vector<double> scores_;
  bool starts_with_space_ = false;
};

}  // namespace thermite::kernels
