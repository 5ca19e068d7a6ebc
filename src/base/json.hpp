#pragma once

// JSON that someone else wrote: reading it never throws, whatever its shape.

#include <nlohmann/json.hpp>

#include <cstdint>
#include <string>
#include <string_view>

namespace thermite {

using Json = nlohmann::json;

// Bytes that are not UTF-8 become U+FFFD.
std::string dump(const Json& value);
// Null unless it is an object, nested at most 64 deep.
Json parse_object(std::string_view text);

// What is missing, or of another type, reads as null, an empty list, "" or 0.
const Json& member(const Json& object, const char* name);
const Json& list_in(const Json& object, const char* name);
std::string text_in(const Json& object, const char* name);
// From 0 to 10^12. Digits in quotes count too.
std::int64_t count_in(const Json& object, const char* name);

}  // namespace thermite
