#include "format/gguf.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace thermite::kernels {
namespace {

using std::to_string;

constexpr std::uint32_t kText = 8;
constexpr std::uint32_t kList = 9;
constexpr std::size_t kValueBytes[] = {1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};
constexpr std::uint64_t kMostEntries = 1 << 16;  // Keys, and tensors.
constexpr std::uint64_t kLongestList = 1 << 22;
constexpr std::uint64_t kLongestSide = 1 << 24;

Type type_for(std::uint32_t number, std::string_view tensor) {
  std::string known;
  for (const Type type : kTypes) {
    if (info(type).number == number) return type;
  }
  for (const Type type : kTypes) known += (known.empty() ? "" : ", ") + std::string(info(type).name);
  static const std::map<std::uint32_t, std::string> others{
      {34, "TQ1_0"}, {35, "TQ2_0"}, {39, "MXFP4"}, {40, "NVFP4"}};
  throw Error("the tensor " + quote(tensor) + " has the type " +
              (others.contains(number) ? others.at(number) : to_string(number)) + ", which is not one of " +
              known);
}

// How llama-gguf-split ends the name of a part, which counts from 1.
std::string part_ending(std::size_t part, std::size_t parts) {
  const auto five_digits = [](std::size_t number) { return to_string(100'000 + number).substr(1); };
  return "-" + five_digits(part) + "-of-" + five_digits(parts) + ".gguf";
}

void release_pages(const void* memory, std::size_t bytes) {
  const std::size_t offset = reinterpret_cast<std::uintptr_t>(memory) % sysconf(_SC_PAGESIZE);
  madvise(const_cast<char*>(static_cast<const char*>(memory) - offset), bytes + offset, MADV_DONTNEED);
}

}  // namespace

std::string quote(std::string_view name) {
  std::string shown(name.substr(0, 80));
  std::ranges::replace_if(shown, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  return '"' + shown + '"';
}

class Gguf::Reader {
 public:
  explicit Reader(std::string_view bytes) : rest(bytes) {}

  std::string_view take(std::uint64_t count) {
    if (count > rest.size())
      throw Error("it is cut short or corrupt: its header runs past the end of the file");
    const std::string_view taken = rest.substr(0, count);
    rest.remove_prefix(count);
    return taken;
  }
  template <class T>
  T take() {
    T value;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }
  std::string_view take_text() { return take(take<std::uint64_t>()); }
  double take_number(std::uint32_t type) {
    switch (type) {
      case 1:
        return take<std::int8_t>();
      case 2:
        return take<std::uint16_t>();
      case 3:
        return take<std::int16_t>();
      case 4:
        return take<std::uint32_t>();
      case 5:
        return take<std::int32_t>();
      case 6:
        return take<float>();
      case 10:
        return static_cast<double>(take<std::uint64_t>());
      case 11:
        return static_cast<double>(take<std::int64_t>());
      case 12:
        return take<double>();
      default:
        return take<std::uint8_t>();
    }
  }

  std::string_view rest;
};

Gguf::Gguf(const std::filesystem::path& file, Extent extent) {
  read_part(file, extent);
  const double parts = number("split.count", 1);
  if (parts > kMostEntries) throw Error("it is corrupt: it claims more than 65,536 parts");
  if (parts > 1) add_other_parts(file, static_cast<std::size_t>(parts), extent);
}

void Gguf::add_other_parts(const std::string& first, std::size_t parts, Extent extent) {
  const std::string ending = part_ending(1, parts);
  if (number("split.no", 0) != 0 || !first.ends_with(ending))
    throw Error("it is one part of several; give the first, whose name ends in " + ending +
                ", under that name");
  for (std::size_t index = 1; index < parts; ++index) {
    const std::string file = first.substr(0, first.size() - ending.size()) + part_ending(index + 1, parts);
    try {
      Gguf part;
      part.read_part(file, extent);
      if (part.number("split.no") != static_cast<double>(index) ||
          part.number("split.count") != static_cast<double>(parts))
        throw Error("it has the number of another part");
      tensors_.merge(part.tensors_);
      if (!part.tensors_.empty())
        throw Error("an earlier part has the tensor " + quote(part.tensors_.begin()->first) + " too");
      mappings_.push_back(part.mappings_.front());
    } catch (const Error& cause) {
      throw Error("part " + to_string(index + 1) + " of " + to_string(parts) + ", " + file + ": " +
                  cause.what());
    }
  }
  if (const auto found = static_cast<double>(tensors_.size()); number("split.tensors.count", found) != found)
    throw Error("its parts do not belong together: they have " + to_string(tensors_.size()) +
                " tensors, and the first expects another number");
}

void Gguf::read_part(const std::filesystem::path& file, Extent extent) {
  const int fd = open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (fd < 0) throw Error(std::strerror(errno));
  struct stat status{};
  const bool is_plain = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
  const auto size = static_cast<std::size_t>(status.st_size);
  void* mapped = is_plain && size > 0 ? mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fd, 0) : MAP_FAILED;
  const int cause = errno;
  close(fd);
  if (mapped == MAP_FAILED)
    throw Error(!is_plain ? "it is not a plain file" : size == 0 ? "it is empty" : std::strerror(cause));
  const std::string_view bytes(static_cast<const char*>(mapped), size);
  mappings_.push_back({{mapped, [size](void* memory) { munmap(memory, size); }}, bytes});

  if (bytes.starts_with("version https://git-lfs"))
    throw Error("it is a Git LFS pointer, and not the model that it names");
  if (!bytes.starts_with("GGUF")) throw Error("it is not a GGUF file");
  Reader reader(bytes.substr(4));
  if (const auto version = reader.take<std::uint32_t>(); version != 2 && version != 3)
    throw Error("its GGUF version is " + to_string(version) + ", and only 2 and 3, little-endian, are read");
  const auto tensors = reader.take<std::uint64_t>();
  const auto values = reader.take<std::uint64_t>();
  if (std::max(tensors, values) > kMostEntries)
    throw Error("it is corrupt: it claims more than 65,536 keys or tensors");
  read_values(reader, values);
  read_tensors(reader, tensors, extent);
}

void Gguf::read_values(Reader& reader, std::uint64_t count) {
  for (std::uint64_t i = 0; i < count; ++i) {
    const std::string_view key = reader.take_text();
    Value value{.type = reader.take<std::uint32_t>()};
    if (value.type == kList) value = {reader.take<std::uint32_t>(), true, reader.take<std::uint64_t>()};
    if (value.type == kList || value.type >= std::size(kValueBytes) || value.count > kLongestList)
      throw Error("it is corrupt: the key " + quote(key) +
                  " has an unknown type, lists in a list, or over 4,194,304 items");
    const char* start = reader.rest.data();
    reader.take(value.count * kValueBytes[value.type]);
    for (std::uint64_t item = 0; value.type == kText && item < value.count; ++item) reader.take_text();
    value.bytes = {start, reader.rest.data()};
    if (!values_.emplace(key, value).second)
      throw Error("it is corrupt: it has the key " + quote(key) + " twice");
  }
}

void Gguf::read_tensors(Reader& reader, std::uint64_t count, Extent extent) {
  std::map<std::string_view, std::uint64_t> offsets;
  for (std::uint64_t i = 0; i < count; ++i) {
    const std::string_view name = reader.take_text();
    const auto sides = reader.take<std::uint32_t>();
    Tensor shape{.rows = 1};
    bool is_sound = sides >= 1 && sides <= 4;
    for (std::uint32_t side = 0; is_sound && side < sides; ++side) {
      const auto length = reader.take<std::uint64_t>();
      if (side == 0) shape.width = length;
      if (side != 0) shape.rows *= length;
      is_sound = length >= 1 && std::max<std::uint64_t>(length, shape.rows) <= kLongestSide;
    }
    if (is_sound) {
      shape.type = type_for(reader.take<std::uint32_t>(), name);
      offsets[name] = reader.take<std::uint64_t>();
    }
    if (!is_sound || shape.width % info(shape.type).block_weights != 0)
      throw Error("it is corrupt: the tensor " + quote(name) + " has an impossible shape");
    if (!tensors_.emplace(name, shape).second)
      throw Error("it is corrupt: it has the tensor " + quote(name) + " twice");
  }
  const double wanted = number("general.alignment", 32);
  const std::uint64_t alignment =
      wanted >= 1 && wanted <= kLongestSide ? static_cast<std::uint64_t>(wanted) : 0;
  if (!std::has_single_bit(alignment)) throw Error("it is corrupt: its alignment is not a power of two");
  if (extent == Extent::header) return;
  const std::string_view file = mappings_.front().bytes;
  const std::uint64_t start = (file.size() - reader.rest.size() + alignment - 1) / alignment * alignment;
  for (const auto& [name, offset] : offsets) {
    Tensor& tensor = tensors_.at(name);
    if (offset % alignment != 0) throw Error("it is corrupt: the tensor " + quote(name) + " is out of place");
    if (offset > file.size() || start + offset + tensor.bytes() > file.size())
      throw Error("it is cut short: the tensor " + quote(name) + " ends beyond its " +
                  to_string(file.size()) + " bytes");
    tensor.data = reinterpret_cast<const std::byte*>(file.data()) + start + offset;
  }
}

const Gguf::Value* Gguf::find(std::string_view key, bool is_text, bool is_list) const {
  const auto found = values_.find(key);
  if (found == values_.end()) return nullptr;
  if ((found->second.type == kText) != is_text || found->second.is_list != is_list)
    throw Error("the key " + quote(key) + " must be " + (is_list ? "a list of " : "a ") +
                (is_text ? "text" : "number") + (is_list ? "s" : ""));
  return &found->second;
}

double Gguf::number(std::string_view key, std::optional<double> otherwise) const {
  if (const Value* value = find(key, false, false)) return Reader(value->bytes).take_number(value->type);
  if (!otherwise) throw Error("it lacks the key " + quote(key));
  return *otherwise;
}

std::string_view Gguf::text(std::string_view key, std::optional<std::string_view> otherwise) const {
  if (const Value* value = find(key, true, false)) return Reader(value->bytes).take_text();
  if (!otherwise) throw Error("it lacks the key " + quote(key));
  return *otherwise;
}

std::vector<double> Gguf::numbers(std::string_view key) const {
  const Value* value = find(key, false, true);
  if (value == nullptr) return {};
  std::vector<double> list(value->count);
  Reader reader(value->bytes);
  for (double& item : list) item = reader.take_number(value->type);
  return list;
}

std::vector<std::string_view> Gguf::texts(std::string_view key) const {
  const Value* value = find(key, true, true);
  if (value == nullptr) return {};
  std::vector<std::string_view> list(value->count);
  Reader reader(value->bytes);
  for (std::string_view& item : list) item = reader.take_text();
  return list;
}

std::vector<std::string_view> Gguf::tensor_names() const {
  std::vector<std::string_view> names;
  names.reserve(tensors_.size());
  for (const auto& [name, shape] : tensors_) names.push_back(name);
  return names;
}

Tensor Gguf::tensor(std::string_view name) const {
  if (!has_tensor(name)) throw Error("it lacks the tensor " + quote(name));
  return tensors_.at(name);
}

void Gguf::release(std::string_view name) const { release_pages(tensor(name).data, tensor(name).bytes()); }

void Gguf::release() const {
  for (const Mapping& mapping : mappings_) release_pages(mapping.bytes.data(), mapping.bytes.size());
}

}  // namespace thermite::kernels
