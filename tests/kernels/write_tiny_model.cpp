// Writes a model with random weights, for the tests and benchmarks that are not in C++.
//
//   ARCHITECTURE FILE      A tiny one, with a block for drafts if the architecture has that.
//   27b-layers FILE TYPE   One recurrent and one attending layer of the 27B, all in this type.
//   27b-header FILE MIX    Only the 27B's header, as Q4_0, UD-IQ4_XS or UD-Q3_K_XL.
//   chat FILE ARCHITECTURE TEMPLATE [VOCABULARY]
//                          A tiny one with a long context, this file as its chat template, and that GGUF's
//                          tokeniser.

#include <algorithm>
#include <fstream>
#include <sstream>

#include "format/gguf.hpp"
#include "tiny_model.hpp"

using namespace thermite::kernels;
using namespace testing;

namespace {

ModelFile chat_model(const char* architecture, const char* template_file, const char* vocabulary) {
  ModelSizes sizes{.layers = 2, .attention_interval = 2, .context = 16'384};
  std::map<std::string, ModelFile::Value> keys;
  if (vocabulary != nullptr) {
    const Gguf given(vocabulary, Gguf::Extent::header);
    const std::string at = "tokenizer.ggml.";
    std::vector<std::string_view> tokens = given.texts(at + "tokens");
    std::vector<double> kinds = given.numbers(at + "token_type");
    // llama.cpp's samples lack these, which the real models have.
    constexpr int kUserDefined = 4;
    tokens.insert(tokens.end(), {"<think>", "</think>", "<tool_call>", "</tool_call>"});
    kinds.resize(tokens.size(), kUserDefined);
    const std::vector<std::string_view> merges = given.texts(at + "merges");
    keys[at + "tokens"] = std::vector<std::string>(tokens.begin(), tokens.end());
    keys[at + "merges"] = std::vector<std::string>(merges.begin(), merges.end());
    keys[at + "token_type"] = std::vector<std::int32_t>(kinds.begin(), kinds.end());
    keys[at + "pre"] = std::string(given.text(at + "pre"));
    for (const char* name : {"bos_token_id", "eos_token_id"})
      keys[at + name] = static_cast<std::uint32_t>(given.number(at + name));
    sizes.vocabulary = kinds.size();
  }
  std::ostringstream text;
  text << std::ifstream(template_file).rdbuf();
  keys["tokenizer.chat_template"] = text.str();
  ModelFile model = random_model(architecture, sizes, in_turn({Type::q4_0}));
  keys.merge(model.keys);
  model.keys = std::move(keys);
  return model;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string kind = argc > 1 ? argv[1] : "";
  if (kind == "chat" ? argc != 5 && argc != 6 : argc != (kind.starts_with("27b-") ? 4 : 3)) return 2;
  std::ofstream out(argv[2], std::ios::binary);
  if (kind == "chat") {
    chat_model(argv[3], argv[4], argv[5]).write(out);
  } else if (kind == "27b-header") {
    random_model("qwen35", k27B, published_mix(argv[3])).write(out, ModelFile::Form::header);
  } else if (kind == "27b-layers") {
    const Type* type = std::ranges::find(kTypes, argv[3], [](Type each) { return info(each).name; });
    if (type == std::end(kTypes)) return 2;
    ModelSizes sizes = k27B;
    sizes.layers = sizes.attention_interval = 2;
    sizes.vocabulary = ModelSizes().vocabulary;
    sizes.has_drafts = false;
    random_model("qwen35", sizes, in_turn({*type})).write(out);
  } else {
    random_model(kind, {.has_drafts = kind.starts_with("qwen35")}, in_turn({Type::q4_0, Type::q6_k}))
        .write(out);
  }
  return out.flush() ? 0 : 1;
} catch (const std::exception&) {
  return 1;
}
