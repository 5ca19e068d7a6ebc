#include "model/parts.hpp"

namespace thermite::kernels {

Model::Parts::Parts(const std::filesystem::path& where, Device& used)
    : path(where),
      device(used),
      file(where),
      architecture(read_architecture(file)),
      weights(load_weights(file, architecture, device)),
      info{architecture.name,    architecture.layers,  architecture.width,    weights.embedding.rows,
           architecture.context, weights.matrix_bytes, weights.matrix_weights} {}

const Tokeniser& Model::Parts::tokeniser() const try {
  const std::scoped_lock lock(mutex_);
  return tokeniser_ ? *tokeniser_ : tokeniser_.emplace(file);
} catch (const Error& cause) {
  throw Error("cannot read or write text with " + path.native() + ": " + cause.what());
}

Model::Model(const std::filesystem::path& file, Device& device) try
    : parts_(std::make_unique<Parts>(file, device)) {
} catch (const Error& cause) {
  throw Error("cannot load " + file.native() + ": " + cause.what());
}

Model::~Model() = default;

const ModelInfo& Model::info() const { return parts_->info; }

std::vector<Token> Model::encode(std::string_view text) const { return parts_->tokeniser().encode(text); }

std::string Model::decode(std::span<const Token> tokens) const {
  std::string text;
  for (const Token token : tokens) text += parts_->tokeniser().decode(token);
  return text;
}

bool Model::ends_text(Token token) const { return parts_->tokeniser().ends_text(token); }

}  // namespace thermite::kernels
