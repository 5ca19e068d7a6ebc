#include "model/parts.hpp"
#include "model/placement.hpp"

namespace thermite::kernels {
namespace {

Error cannot_load(const std::filesystem::path& file, const Error& cause) {
  return Error{"cannot load " + file.native() + ": " + cause.what()};
}

Error cannot_use_text(const std::filesystem::path& file, const Error& cause) {
  return Error{"cannot read or write text with " + file.native() + ": " + cause.what()};
}

}  // namespace

Model::Parts::Parts(const std::filesystem::path& where, const std::vector<Device*>& devices,
                    const SessionOptions& planned)
    : path(where), file(where), architecture(read_architecture(file)) {
  const std::vector<Share> shares = share_out(file, architecture, devices, planned);
  embedding = read_tensor(file, kEmbedding);
  file.release();
  info = {architecture.name, architecture.layers, architecture.width, architecture.vocabulary,
          architecture.context};
  for (std::size_t i = 0; i < devices.size(); ++i) {
    if (shares[i].is_empty()) continue;
    stages.push_back({devices[i], load_weights(file, architecture, shares[i], *devices[i])});
    info.matrix_bytes += stages.back().weights.matrix_bytes;
    info.matrix_weights += stages.back().weights.matrix_weights;
    info.devices = stages.size();
    info.has_drafts = shares[i].has_drafts;
  }
}

const Tokeniser& Model::Parts::tokeniser() const try {
  const std::scoped_lock lock(mutex_);
  return tokeniser_ ? *tokeniser_ : tokeniser_.emplace(file);
} catch (const Error& cause) {
  throw cannot_use_text(path, cause);
}

std::vector<Token> encode(const std::filesystem::path& file, std::string_view text) {
  std::optional<Gguf> header;
  try {
    return Tokeniser(header.emplace(file, Gguf::Extent::header)).encode(text);
  } catch (const Error& cause) {
    throw header ? cannot_use_text(file, cause) : cannot_load(file, cause);
  }
}

Model::Model(const std::filesystem::path& file, Device& device) : Model(file, {&device}, {.context = 0}) {}

Model::Model(const std::filesystem::path& file, const std::vector<Device*>& devices,
             const SessionOptions& planned) try
    : parts_(std::make_unique<Parts>(file, devices, planned)) {
} catch (const Error& cause) {
  throw cannot_load(file, cause);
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
