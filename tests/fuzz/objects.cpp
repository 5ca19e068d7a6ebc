// The objects and archives that a build gives to its linker.

#include <fmt/core.h>

#include "fuzz/targets.hpp"
#include "layout/elf.hpp"

namespace thermite::fuzz {
namespace {

using namespace layout;

bool accepts_object(std::string_view bytes) {
  const std::optional<Elf> elf = read_elf(bytes);
  if (!elf) return false;
  const std::string written = write_object(elf->header, elf->sections);
  const std::optional<Elf> again = read_elf(written);
  require(again && again->code_hash() == elf->code_hash(), "what is written reads the same");
  return true;
}

bool accepts(std::string_view input) {
  if (!input.starts_with(kArchiveMagic)) return accepts_object(input);
  std::vector<std::string> members;
  std::string rewritten;
  try {
    rewritten = rewrite_archive(input, [&](std::string& member) {
      if (member.starts_with(ELFMAG)) member += 'x';
      members.push_back(member);
    });
  } catch (const std::logic_error&) {
    return false;
  }
  std::vector<std::string> found;
  require(rewrite_archive(rewritten, [&](std::string& member) { found.push_back(member); }) == rewritten,
          "an archive whose members stay the same stays the same");
  for (std::size_t i = 0; i < members.size(); ++i) {
    // The first can be the index, which says where the others have moved.
    require(i == 0 || found.at(i) == members[i], "each member is kept");
    accepts_object(members[i]);
  }
  return true;
}

std::vector<std::string> seeds() {
  const Elf64_Ehdr header{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64}};
  const std::string object =
      write_object(header, {{".text.a", SHT_PROGBITS, SHF_ALLOC, "code"}, {".bss", SHT_NOBITS, SHF_ALLOC}});
  const auto member = [](const char* name, const std::string& bytes) {
    return fmt::format("{:48}{:<10}`\n{}", name, bytes.size(), bytes);
  };
  const std::string index(
      "\0\0\0\1\0\0\0\x4e"
      "f\0",
      10);
  return {object,
          std::string(kArchiveMagic) + member("/", index) + member("a.o/", object) + member("b/", "odd")};
}

}  // namespace

const Target kObjects{"objects", accepts, seeds};

}  // namespace thermite::fuzz
