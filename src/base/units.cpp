#include "base/units.hpp"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "base/text.hpp"

namespace thermite {
namespace {

struct Unit {
  const char* name;
  double size;
};

constexpr auto kTimeUnits = std::to_array<Unit>(
    {{"ns", 1e-9}, {"us", 1e-6}, {"ms", 1e-3}, {"s", 1}, {"min", 60}, {"m", 60}, {"h", 3600}, {"d", 86400}});
constexpr auto kSizeUnits = std::to_array<Unit>({{"B", 1},
                                                 {"KiB", 0x1p10},
                                                 {"MiB", 0x1p20},
                                                 {"GiB", 0x1p30},
                                                 {"TiB", 0x1p40},
                                                 {"kB", 1e3},
                                                 {"MB", 1e6},
                                                 {"GB", 1e9},
                                                 {"TB", 1e12}});
constexpr auto kPercent = std::to_array<Unit>({{"%", 0.01}});
constexpr std::string_view kDigits = "0123456789.";

// Removes one number with its unit from the front of `text`.
std::optional<double> take_quantity(std::string_view& text, std::span<const Unit> units) {
  const std::size_t unit_start = std::min(text.find_first_not_of(kDigits), text.size());
  const std::size_t unit_end = std::min(text.find_first_of(kDigits, unit_start), text.size());
  const std::optional<double> number = parse_number(text.substr(0, unit_start));
  const std::string name(trim(text.substr(unit_start, unit_end - unit_start)));
  text.remove_prefix(unit_end);
  for (const Unit& unit : units) {
    if (number && strcasecmp(unit.name, name.c_str()) == 0) return *number * unit.size;
  }
  return std::nullopt;
}

std::optional<double> parse_quantity(std::string_view text, std::span<const Unit> units) {
  text = trim(text);
  const std::optional<double> value = take_quantity(text, units);
  return text.empty() ? value : std::nullopt;
}

// `units` is in rising order.
std::string format_quantity(double value, std::span<const Unit> units) {
  Unit chosen = units.front();
  for (const Unit& unit : units) {
    if (std::abs(value) >= unit.size && unit.size > chosen.size) chosen = unit;
  }
  const double scaled = value / chosen.size;
  return fmt::format("{:.{}g} {}", scaled, std::abs(scaled) < 999 ? 3 : 6, chosen.name);
}

}  // namespace

std::optional<double> parse_seconds(std::string_view text) {
  text = trim(text);
  double total = 0;
  do {
    const std::optional<double> part = take_quantity(text, kTimeUnits);
    if (!part) return std::nullopt;
    total += *part;
  } while (!text.empty());
  return total;
}

std::optional<double> parse_bytes(std::string_view text) { return parse_quantity(text, kSizeUnits); }

std::optional<double> parse_percent(std::string_view text) { return parse_quantity(text, kPercent); }

std::string format_seconds(double seconds) {
  return seconds == 0 ? "0 s" : format_quantity(seconds, kTimeUnits);
}

std::string format_bytes(double bytes) { return format_quantity(bytes, std::span(kSizeUnits).first(5)); }

std::string format_percent(double fraction) {
  return fmt::format("{:.{}f}%", 100 * fraction, std::abs(fraction) < 0.01 ? 2 : 1);
}

std::string format_gain(double fraction) {
  return fmt::format("{}{}", fraction < 0 ? "-" : "+", format_percent(std::abs(fraction)));
}

}  // namespace thermite
