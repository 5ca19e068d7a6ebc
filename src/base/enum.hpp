#pragma once

// Enums whose values are stored, sent and printed by their names:
//
//   THERMITE_ENUM(Colour, red, green);
//   name_of(Colour::red);  parse_enum<Colour>("green");  fmt::format("{}", colour);  Json(colour);

#include <nlohmann/json_fwd.hpp>

#include <algorithm>
#include <optional>

#include "base/error.hpp"
#include "base/text.hpp"

#define THERMITE_ENUM(Name, ...)                                        \
  enum class Name;                                                      \
  constexpr std::string_view enumerators(Name) { return #__VA_ARGS__; } \
  enum class Name { __VA_ARGS__ }

namespace thermite {

// Of a macro's arguments.
inline std::vector<std::string> split_names(std::string_view list) {
  std::vector<std::string> names;
  for (const std::string_view name : split(list, ',')) names.emplace_back(trim(name));
  return names;
}

template <typename Enum>
concept NamedEnum = std::is_enum_v<Enum> && requires(Enum value) { enumerators(value); };

template <NamedEnum Enum>
const std::vector<std::string>& names_of() {
  static const std::vector<std::string> names = split_names(enumerators(Enum()));
  return names;
}

template <NamedEnum Enum>
const std::string& name_of(Enum value) {
  return names_of<Enum>().at(static_cast<std::size_t>(value));
}

// Empty for nothing.
template <NamedEnum Enum>
const std::string& name_of(std::optional<Enum> value) {
  static const std::string none;
  return value ? name_of(*value) : none;
}

template <NamedEnum Enum>
std::optional<Enum> find_enum(std::string_view name) {
  const std::vector<std::string>& names = names_of<Enum>();
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? std::nullopt : std::optional(static_cast<Enum>(found - names.begin()));
}

template <NamedEnum Enum>
Enum parse_enum(std::string_view name) {
  if (const std::optional<Enum> value = find_enum<Enum>(name)) return *value;
  throw Error("{} is not one of {}", in_quotes(name), enumerators(Enum()));
}

}  // namespace thermite

template <typename Enum>
  requires requires(Enum value) { thermite::name_of(value); }
struct fmt::formatter<Enum> {
  constexpr auto parse(format_parse_context& context) { return context.begin(); }
  auto format(Enum value, format_context& context) const {
    // Clang cannot link fmt::format_to with a libfmt that GCC built.
    const std::string& name = thermite::name_of(value);
    return std::copy(name.begin(), name.end(), context.out());
  }
};

template <thermite::NamedEnum Enum>
struct nlohmann::adl_serializer<Enum> {
  static void to_json(auto& json, Enum value) { json = thermite::name_of(value); }
  static void from_json(const auto& json, Enum& value) {
    value = thermite::parse_enum<Enum>(json.template get<std::string>());
  }
};
