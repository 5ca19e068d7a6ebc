#pragma once

#include <memory>
#include <string_view>
#include <vector>

namespace thermite::kernels {

// Cuts text into the words within which byte pairs are merged. Each family of models has its own patterns.
class Splitter {
 public:
  // `family` is a GGUF file's tokenizer.ggml.pre. Throws Error for one that it does not know.
  explicit Splitter(std::string_view family);

  std::vector<std::string_view> split(std::string_view text) const;
  bool is_llama3() const { return is_llama3_; }

 private:
  std::vector<std::shared_ptr<void>> patterns_;
  bool is_llama3_;
};

}  // namespace thermite::kernels
