#pragma once

// As much of 64-bit ELF files and of archives as a layout needs.

#include <elf.h>

#include <cstring>
#include <functional>
#include <optional>
#include <stdexcept>

#include "layout/system.hpp"

namespace thermite::layout {

struct Section {
  std::string_view name;
  std::uint32_t type = SHT_PROGBITS;
  std::uint64_t flags = 0;
  std::string_view bytes;
};

struct Elf {
  Elf64_Ehdr header{};
  std::vector<Section> sections;

  bool is_linked() const { return header.e_type == ET_EXEC || header.e_type == ET_DYN; }
  // Of the code and data that it loads, which neither stripping nor a new build id changes.
  std::string code_hash() const;
};

template <typename Value>
Value read_at(std::string_view bytes, std::size_t offset) {
  Value value;
  if (bytes.substr(offset).size() < sizeof value) throw std::out_of_range("a file is cut short");
  std::memcpy(&value, &bytes[offset], sizeof value);
  return value;
}

// Views into `bytes`. Nothing if it is no such file.
std::optional<Elf> read_elf(std::string_view bytes);
// An object with these sections and no symbols, for the same processor as `like`.
std::string write_object(const Elf64_Ehdr& like, std::vector<Section> sections);

inline constexpr std::string_view kArchiveMagic = "!<arch>\n";
// Calls `change` on each member, which must keep its symbols.
std::string rewrite_archive(std::string_view archive, const std::function<void(std::string&)>& change);

}  // namespace thermite::layout
