#include "cpu/sampler.hpp"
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

ChatInfo read_chat_info(const std::filesystem::path& file) try {
  const Gguf header(file);
  const Architecture model = read_architecture(header);
  check_tensors(header, model, false);
  const Tokeniser tokeniser(header);
  const auto spelling = [&](std::optional<Token> token) {
    return std::string(tokeniser.spelling(token.value_or(-1)));
  };
  const auto advice = [&](const std::string& name) {
    const std::string key = "general.sampling." + name;
    return header.has(key) ? std::optional(header.number(key)) : std::nullopt;
  };
  return {std::string(header.text("tokenizer.chat_template", "")),
          std::string(header.text("tokenizer.chat_template.tool_use", "")),
          spelling(tokeniser.start()),
          spelling(tokeniser.end()),
          tokeniser.adds_start(),
          model.context,
          advice("temp"),
          advice("top_k"),
          advice("top_p"),
          advice("min_p")};
} catch (const Error& cause) {
  throw cannot_load(file, cause);
}

Token pick(std::span<const float> logits, const Sampling& sampling, std::uint32_t position) {
  if (logits.empty()) throw Error("there are no logits to pick from");
  return cpu::pick_token(logits, sampling, position);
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

std::string_view Model::spelling(Token token) const { return parts_->tokeniser().spelling(token); }

bool Model::ends_text(Token token) const { return parts_->tokeniser().ends_text(token); }

}  // namespace thermite::kernels
