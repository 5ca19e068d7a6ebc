#include "judge/source_files.hpp"

#include "kit/toolchain.hpp"

namespace thermite::judge {
namespace {

bool ends_with_path(std::string_view whole, std::string_view end) {
  return whole == end || (whole.ends_with(end) && whole[whole.size() - end.size() - 1] == '/');
}

}  // namespace

SourceFiles::SourceFiles(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) by_name_.emplace(fs::path(path).filename(), path);
}

std::string SourceFiles::meant_by(fs::path named) const {
  named = named.lexically_normal();
  const bool is_exact = named.is_absolute();
  std::string path = is_exact ? named.lexically_relative(kit::kCheckoutFolder) : named;
  while (!is_exact && path.starts_with("../")) path.erase(0, 3);
  std::vector<std::string> found;
  for (auto [each, end] = by_name_.equal_range(named.filename()); each != end; ++each) {
    if (each->second == path) return path;
    if (!is_exact && ends_with_path(each->second, path)) found.push_back(each->second);
  }
  return found.size() == 1 ? found.front() : "";
}

std::string language_of(const fs::path& path) {
  static const std::map<std::string, std::string> languages{
      {".c", "c"},      {".h", "c"},   {".cc", "c"},      {".cpp", "c"},    {".cxx", "c"},
      {".hh", "c"},     {".hpp", "c"}, {".py", "python"}, {".js", "node"},  {".mjs", "node"},
      {".cjs", "node"}, {".go", "go"}, {".rs", "rust"},   {".java", "java"}};
  const auto found = languages.find(path.extension());
  return found == languages.end() ? "" : found->second;
}

}  // namespace thermite::judge
