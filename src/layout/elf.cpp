#include "layout/elf.hpp"

#include <endian.h>

#include <map>

namespace thermite::layout {
namespace {

template <typename Value>
std::string_view bytes_of(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

}  // namespace

std::string Elf::code_hash() const {
  std::string hashes;
  for (const Section& section : sections) {
    if (section.type == SHT_PROGBITS && (section.flags & SHF_ALLOC) != 0) hashes += hash_of(section.bytes);
  }
  return hash_of(hashes);
}

std::optional<Elf> read_elf(std::string_view bytes) try {
  if (!bytes.starts_with(ELFMAG) || bytes.at(EI_CLASS) != ELFCLASS64) return std::nullopt;
  Elf elf{read_at<Elf64_Ehdr>(bytes, 0)};
  if (elf.header.e_shoff == 0) return std::nullopt;
  const auto entry = [&](std::size_t index) {
    return read_at<Elf64_Shdr>(bytes, elf.header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  const auto content = [&](const Elf64_Shdr& section) {
    return section.sh_type == SHT_NOBITS ? "" : bytes.substr(section.sh_offset, section.sh_size);
  };
  // Numbers that do not fit the header stand in the first entry.
  const std::size_t count = elf.header.e_shnum != 0 ? elf.header.e_shnum : entry(0).sh_size;
  const std::string_view names =
      content(entry(elf.header.e_shstrndx != SHN_XINDEX ? elf.header.e_shstrndx : entry(0).sh_link));
  for (std::size_t index = 1; index < count; ++index) {
    const Elf64_Shdr section = entry(index);
    const std::string_view name = names.substr(section.sh_name);
    elf.sections.push_back(
        {name.substr(0, name.find('\0')), section.sh_type, section.sh_flags, content(section)});
  }
  return elf;
} catch (const std::out_of_range&) {
  return std::nullopt;
}

std::string write_object(const Elf64_Ehdr& like, std::vector<Section> sections) {
  sections.push_back({".shstrtab", SHT_STRTAB});
  std::string names(1, '\0');
  std::string file(sizeof(Elf64_Ehdr), '\0');
  std::string table(sizeof(Elf64_Shdr), '\0');
  for (const Section& section : sections) {
    const auto name = static_cast<Elf64_Word>(names.size());
    names.append(section.name).push_back('\0');
    const std::string_view bytes = &section == &sections.back() ? names : section.bytes;
    table +=
        bytes_of(Elf64_Shdr{name, section.type, section.flags, 0, file.size(), bytes.size(), 0, 0, 1, 0});
    file += bytes;
  }
  file.resize((file.size() + 7) / 8 * 8);

  Elf64_Ehdr header = like;
  header.e_ident[EI_OSABI] = ELFOSABI_GNU;  // Or linkers ignore SHF_GNU_RETAIN.
  header.e_type = ET_REL;
  header.e_entry = header.e_phoff = header.e_phentsize = header.e_phnum = 0;
  header.e_shoff = file.size();
  header.e_shstrndx = sections.size();
  header.e_shnum = sections.size() + 1;
  return file.replace(0, sizeof header, bytes_of(header)) + table;
}

std::string rewrite_archive(std::string_view archive, const std::function<void(std::string&)>& change) {
  constexpr std::size_t kHeaderBytes = 60;
  constexpr std::size_t kSizeAt = 48;
  constexpr std::size_t kSizeBytes = 10;
  std::string result(kArchiveMagic);
  std::map<std::uint32_t, std::uint32_t> moved;
  for (std::size_t at = kArchiveMagic.size(); at < archive.size();) {
    std::string header(archive.substr(at, kHeaderBytes));
    const std::size_t size = std::stoul(header.substr(kSizeAt, kSizeBytes));
    if (size > archive.substr(at + kHeaderBytes).size()) throw std::out_of_range("an archive is cut short");
    std::string member(archive.substr(at + kHeaderBytes, size));
    change(member);
    std::string digits = std::to_string(member.size());
    digits.resize(kSizeBytes, ' ');
    moved[at] = result.size();
    result.append(header.replace(kSizeAt, kSizeBytes, digits)).append(member).append(member.size() % 2, '\n');
    at += kHeaderBytes + size + size % 2;
  }

  // The index of symbols is a count, and then where each symbol's member starts.
  if (!archive.substr(kArchiveMagic.size()).starts_with("/ ")) return result;
  const std::size_t index = kArchiveMagic.size() + kHeaderBytes;
  const auto number = [&](std::size_t n) { return be32toh(read_at<std::uint32_t>(result, index + 4 * n)); };
  for (std::size_t symbol = 1; symbol <= number(0); ++symbol)
    result.replace(index + 4 * symbol, 4, bytes_of(htobe32(moved.at(number(symbol)))));
  return result;
}

}  // namespace thermite::layout
