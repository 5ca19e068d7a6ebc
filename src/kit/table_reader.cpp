#include "kit/table_reader.hpp"

#include <toml++/toml.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace thermite::kit {
namespace {

constexpr double kLongestSeconds = 365 * 86400.0;
constexpr double kMostBytes = 0x1p50;
constexpr std::ptrdiff_t kMostDotsInKey = 64;

std::string suggest(std::string_view word, const std::vector<std::string>& choices) {
  const std::optional<std::string> meant = near_miss(word, choices);
  return meant ? fmt::format("did you mean '{}'?", *meant) : "expected one of: " + join(choices, ", ");
}

// toml++ bounds the nesting of values but not of dotted keys, and frees tables recursively.
void refuse_deep_keys(std::string_view text, const std::string& file_name) {
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = take_line(text);
    const std::size_t equals = line.rfind('=');
    const std::string_view keys = line.substr(0, trim(line).starts_with('[') ? line.size() : equals + 1);
    if (std::ranges::count(keys, '.') > kMostDotsInKey && !trim(line).starts_with('#')) {
      throw BadInput("{}:{}: keys are nested more than {} deep", file_name, number, kMostDotsInKey);
    }
  }
}

}  // namespace

struct TableReader::State {
  std::shared_ptr<const toml::table> root;
  const toml::table* table;
  std::string file_name;
  std::string prefix;  // "measure."
  std::size_t line;

  std::shared_ptr<const State> child(const toml::table* inner, std::string_view key) const {
    static const toml::table empty;
    return std::make_shared<State>(State{root, inner != nullptr ? inner : &empty, file_name,
                                         fmt::format("{}{}.", prefix, key),
                                         inner != nullptr ? inner->source().begin.line : line});
  }
};

TableReader TableReader::parse(const std::string& text, const std::string& file_name) {
  refuse_deep_keys(text, file_name);
  try {
    auto root = std::make_shared<const toml::table>(toml::parse(text));
    return TableReader(std::make_shared<State>(State{root, root.get(), file_name, "", 1}));
  } catch (const toml::parse_error& error) {
    const std::vector<std::string_view> lines = split_lines(text);
    const std::size_t line = error.source().begin.line;
    throw BadInput("{}:{}: not valid TOML{}: {}", file_name, line,
                   line >= 1 && line <= lines.size() ? " at " + in_quotes(lines[line - 1]) : "",
                   one_line(error.description()));
  }
}

void TableReader::fail(std::string_view key, std::string_view problem) const {
  const auto entry = state_->table->find(key);
  const std::size_t line = entry == state_->table->end() ? state_->line : entry->first.source().begin.line;
  throw BadInput("{}:{}: {}{}: {}", state_->file_name, line, state_->prefix, one_line(key, 80), problem);
}

void TableReader::refuse(std::string_view key, std::string_view why) const {
  if (has(key)) fail(key, why);
}

const TableReader& TableReader::allow(std::initializer_list<const char*> keys) const {
  const std::vector<std::string> known(keys.begin(), keys.end());
  for (const std::string& key : this->keys()) {
    if (std::ranges::count(known, key) == 0) fail(key, "unknown key; " + suggest(key, known));
  }
  return *this;
}

std::vector<std::string> TableReader::keys() const {
  std::vector<std::string> names;
  for (const auto& [key, value] : *state_->table) names.emplace_back(key.str());
  return names;
}

bool TableReader::has(std::string_view key) const { return state_->table->contains(key); }

bool TableReader::has_number(std::string_view key) const { return (*state_->table)[key].is_number(); }

TableReader TableReader::table(std::string_view key) const {
  const toml::table* inner = (*state_->table)[key].as_table();
  if (inner == nullptr) refuse(key, fmt::format("expected a table, written [{}]", key));
  return TableReader(state_->child(inner, key));
}

std::vector<TableReader> TableReader::tables(std::string_view key) const {
  std::vector<TableReader> readers;
  if (!has(key)) return readers;
  const toml::array* list = (*state_->table)[key].as_array();
  if (list == nullptr || (!list->empty() && !list->is_array_of_tables())) {
    fail(key, fmt::format("expected tables, each written [[{}]]", key));
  }
  for (const toml::node& item : *list) readers.push_back(TableReader(state_->child(item.as_table(), key)));
  return readers;
}

std::string TableReader::text(std::string_view key) const {
  if (!has(key)) fail(key, "this key is required");
  const toml::value<std::string>* value = (*state_->table)[key].as_string();
  if (value == nullptr) fail(key, "expected text in quotes");
  if (trim(value->get()).empty()) fail(key, "must not be empty");
  if (value->get().find('\0') != std::string::npos) fail(key, "must not hold a NUL character");
  // Multi-line commands from a file with Windows line endings would carry them into the shell.
  return replace_all(value->get(), "\r\n", "\n");
}

std::string TableReader::text(std::string_view key, std::string_view otherwise) const {
  return has(key) ? text(key) : std::string(otherwise);
}

std::vector<std::string> TableReader::texts(std::string_view key) const {
  const toml::array* list = (*state_->table)[key].as_array();
  if (has(key) && (list == nullptr || !(list->empty() || list->is_homogeneous<std::string>()))) {
    fail(key, R"(expected a list of texts, such as ["src/**"])");
  }
  return literals(key);
}

std::vector<std::string> TableReader::literals(std::string_view key) const {
  std::vector<std::string> values;
  if (!has(key)) return values;
  const toml::array* list = (*state_->table)[key].as_array();
  if (list == nullptr) fail(key, "expected a list in square brackets");
  for (const toml::node& item : *list) {
    if (const auto* string = item.as_string()) {
      values.push_back(string->get());
    } else if (const auto* whole = item.as_integer()) {
      values.push_back(std::to_string(whole->get()));
    } else if (const auto* real = item.as_floating_point()) {
      values.push_back(fmt::format("{}", real->get()));
      if (parse_integer(values.back())) values.back() += ".0";
    } else if (const auto* truth = item.as_boolean()) {
      values.emplace_back(truth->get() ? "true" : "false");
    } else {
      fail(key, "expected a list of texts or numbers");
    }
    if (trim(values.back()).empty()) fail(key, "must not hold an empty text");
  }
  return values;
}

bool TableReader::flag(std::string_view key, bool otherwise) const {
  const toml::value<bool>* value = (*state_->table)[key].as_boolean();
  if (value == nullptr) refuse(key, "expected true or false, without quotes");
  return value != nullptr ? value->get() : otherwise;
}

double TableReader::number(std::string_view key) const {
  const std::optional<double> value = (*state_->table)[key].value<double>();
  if (!value || !std::isfinite(*value)) fail(key, has(key) ? "expected a number" : "this key is required");
  return *value;
}

std::int64_t TableReader::integer(std::string_view key, std::int64_t least, std::int64_t most,
                                  std::int64_t otherwise) const {
  if (!has(key)) return otherwise;
  const toml::value<std::int64_t>* value = (*state_->table)[key].as_integer();
  if (value == nullptr || value->get() < least || value->get() > most) {
    fail(key, fmt::format("expected a whole number from {} to {}", least, most));
  }
  return value->get();
}

double TableReader::seconds(std::string_view key, double otherwise) const {
  if (!has(key)) return otherwise;
  const std::optional<double> value = parse_seconds((*state_->table)[key].value_or(std::string_view()));
  if (!value || *value <= 0 || *value > kLongestSeconds) {
    fail(key, R"(expected a time with its unit, above zero and under a year, such as "90s", "2m" or "1h")");
  }
  return *value;
}

std::uint64_t TableReader::bytes(std::string_view key, std::uint64_t otherwise) const {
  if (!has(key)) return otherwise;
  const std::optional<double> value = parse_bytes((*state_->table)[key].value_or(std::string_view()));
  if (!value || *value < 1 || *value > kMostBytes) {
    fail(key, R"(expected a size with its unit, above zero, such as "512MiB" or "2GiB")");
  }
  return static_cast<std::uint64_t>(*value);
}

std::size_t TableReader::choice(std::string_view key, const std::vector<std::string>& choices) const {
  if (!has(key)) fail(key, "this key is required; expected one of: " + join(choices, ", "));
  const std::string value = text(key);
  const auto found = std::ranges::find(choices, value);
  if (found == choices.end())
    fail(key, fmt::format("{} is not known; {}", in_quotes(value), suggest(value, choices)));
  return found - choices.begin();
}

}  // namespace thermite::kit
