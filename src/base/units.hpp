#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace thermite {

inline constexpr std::uint64_t kKiB = 1024;
inline constexpr std::uint64_t kMiB = 1024 * kKiB;
inline constexpr std::uint64_t kGiB = 1024 * kMiB;

// A number and a unit, with or without a space. Each gives nothing for a missing or unknown unit.
std::optional<double> parse_seconds(std::string_view text);  // ns, us, ms, s, m, min, h, d; also "1h30m"
std::optional<double> parse_bytes(std::string_view text);    // B, kB to TB, KiB to TiB
std::optional<double> parse_percent(std::string_view text);  // "10%" is 0.1

std::string format_seconds(double seconds);
std::string format_bytes(double bytes);
std::string format_percent(double fraction);  // "12.3%"
std::string format_gain(double fraction);     // "+12.3%"

}  // namespace thermite
