#include "agents/session/secrets.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace thermite::agents {
namespace {

constexpr const char* kKeysFolder = "keys";
constexpr std::string_view kRemoved = "[secret]";
constexpr std::size_t kMostSecretBytes = 64 * kKiB;
// Removing a shorter one, such as a local server's "none", would garble ordinary text.
constexpr std::size_t kShortestSecret = 8;
constexpr std::size_t kShortestToken = 24;

bool is_in_a_key(unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_'; }

}  // namespace

std::string read_secret_file(const fs::path& path, const char* what) try {
  if (!fs::is_regular_file(path)) throw Error("{} is not a file", path.native());
  return decode_text(read_file(path, kMostSecretBytes));
} catch (const std::exception& failure) {
  throw BadInput("its {} cannot be read on this machine: {}", what, failure.what());
}

void write_privately(const fs::path& path, const std::string& content) {
  const fs::path draft = path.native() + ".part-" + random_hex(4);
  write_file(draft, content, 0600);
  flush_file_system(draft);
  fs::rename(draft, path);
}

std::string checked_key(const std::string& key) {
  const std::string_view trimmed = trim(key);
  if (trimmed.empty() || trimmed.size() > 8 * kKiB ||
      !std::ranges::all_of(trimmed, [](char c) { return c > ' ' && c <= '~'; }))
    throw BadInput("its key must be one word of up to 8 KiB, and nothing else");
  return std::string(trimmed);
}

std::string read_key(const fs::path& data, const ledger::Model& model) {
  if (model.key == ledger::KeySource::stored || model.key == ledger::KeySource::file)
    return checked_key(read_secret_file(
        model.key == ledger::KeySource::file ? fs::path(model.key_place) : data / kKeysFolder / model.name,
        "key"));
  if (model.key != ledger::KeySource::environment) return {};
  const char* value = std::getenv(model.key_place.c_str());
  if (value == nullptr)
    throw BadInput("its key's variable {} is not set in the daemon's environment",
                   in_quotes(model.key_place));
  return checked_key(value);
}

void store_key(const fs::path& data, const std::string& model, const std::string& key) {
  if (key.empty()) {
    fs::remove(data / kKeysFolder / model);
    return;
  }
  make_private_folder(data / kKeysFolder);
  write_privately(data / kKeysFolder / model, checked_key(key));
}

void Secrets::add(const std::string& secret) {
  const std::scoped_lock lock(mutex_);
  if (secret.size() >= kShortestSecret) known_.insert(secret);
}

void Secrets::add_login(const std::string& json) {
  for (const Json& value : parse_object(json).flatten()) {
    if (value.is_string() && value.get_ref<const std::string&>().size() >= kShortestToken) add(value);
  }
}

bool Secrets::are_in(std::string_view text) const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(
      known_, [&](const std::string& secret) { return text.find(secret) != std::string_view::npos; });
}

std::string Secrets::removed_from(std::string text) const {
  {
    const std::scoped_lock lock(mutex_);
    for (const std::string& secret : known_) text = replace_all(text, secret, kRemoved);
  }
  constexpr auto kPrefixes = std::to_array<std::string_view>(
      {"sk-", "thm_", "ghp_", "gho_", "github_pat_", "hf_", "gsk_", "xai-", "AIza"});
  std::string clean;
  for (auto at = text.begin(); at != text.end();) {
    const auto end = std::find_if_not(
        at + 1, text.end(), [in_key = is_in_a_key(*at)](char c) { return in_key && is_in_a_key(c); });
    const std::string_view word(at, end);
    const bool is_key =
        word.size() >= kShortestToken && word.find_first_of("0123456789") != std::string_view::npos &&
        std::ranges::any_of(kPrefixes, [&](std::string_view prefix) { return word.starts_with(prefix); });
    clean += is_key ? kRemoved : word;
    at = end;
  }
  return clean;
}

}  // namespace thermite::agents
