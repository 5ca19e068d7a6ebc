#include "format/gguf.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "format/widening.hpp"

namespace thermite::kernels {
namespace {

using std::to_string;

constexpr std::uint32_t kText = 8;
constexpr std::uint32_t kList = 9;
constexpr std::size_t kValueBytes[] = {1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};
constexpr std::uint64_t kMostEntries = 1 << 16;  // Keys, and tensors.
constexpr std::uint64_t kLongestList = 1 << 22;
constexpr std::uint64_t kLongestSide = 1 << 24;

Type type_for(std::uint32_t id, std::string_view tensor) {
  static const std::map<std::uint32_t, Type> known{{0, Type::f32},   {1, Type::f16},   {2, Type::q4_0},
                                                   {8, Type::q8_0},  {11, Type::q3_k}, {12, Type::q4_k},
                                                   {13, Type::q5_k}, {14, Type::q6_k}};
  static const std::map<std::uint32_t, std::string> others{
      {10, "Q2_K"},  {16, "IQ2_XXS"}, {17, "IQ2_XS"}, {18, "IQ3_XXS"}, {19, "IQ1_S"},
      {21, "IQ3_S"}, {22, "IQ2_S"},   {23, "IQ4_XS"}, {29, "IQ1_M"},   {39, "MXFP4"}};
  if (known.contains(id)) return known.at(id);
  if (const Widening* widening = find_widening(id)) return widening->to;
  throw Error("the tensor " + quote(tensor) + " has the type " +
              (others.contains(id) ? others.at(id) : to_string(id)) +
              ", which is not one of F32, F16, BF16, Q8_0, Q5_0, Q5_1, Q4_0, Q4_1, IQ4_NL and Q3_K to Q6_K");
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

Gguf::Gguf(const std::filesystem::path& file) {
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
  mapping_ = {static_cast<const char*>(mapped), [=](const char*) { munmap(mapped, size); }};
  file_ = {mapping_.get(), size};

  if (file_.starts_with("version https://git-lfs"))
    throw Error("it is a Git LFS pointer, and not the model that it names");
  if (!file_.starts_with("GGUF")) throw Error("it is not a GGUF file");
  Reader reader(file_.substr(4));
  if (const auto version = reader.take<std::uint32_t>(); version != 2 && version != 3)
    throw Error("its GGUF version is " + to_string(version) + ", and only 2 and 3, little-endian, are read");
  const auto tensors = reader.take<std::uint64_t>();
  const auto values = reader.take<std::uint64_t>();
  if (std::max(tensors, values) > kMostEntries)
    throw Error("it is corrupt: it claims more than 65,536 keys or tensors");
  read_values(reader, values);
  read_tensors(reader, tensors);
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

void Gguf::read_tensors(Reader& reader, std::uint64_t count) {
  for (std::uint64_t i = 0; i < count; ++i) {
    const std::string_view name = reader.take_text();
    const auto sides = reader.take<std::uint32_t>();
    Stored stored{.shape = {.rows = 1}};
    bool is_sound = sides >= 1 && sides <= 4;
    for (std::uint32_t side = 0; is_sound && side < sides; ++side) {
      const auto length = reader.take<std::uint64_t>();
      if (side == 0) stored.shape.width = length;
      if (side != 0) stored.shape.rows *= length;
      is_sound = length >= 1 && std::max<std::uint64_t>(length, stored.shape.rows) <= kLongestSide;
    }
    if (is_sound) {
      stored.type = reader.take<std::uint32_t>();
      stored.shape.type = type_for(stored.type, name);
      stored.offset = reader.take<std::uint64_t>();
    }
    if (!is_sound || stored.shape.width % (find_widening(stored.type) != nullptr
                                               ? find_widening(stored.type)->block_weights
                                               : info(stored.shape.type).block_weights) !=
                         0)
      throw Error("it is corrupt: the tensor " + quote(name) + " has an impossible shape");
    if (!tensors_.emplace(name, stored).second)
      throw Error("it is corrupt: it has the tensor " + quote(name) + " twice");
  }
  const double wanted = number("general.alignment", 32);
  const std::uint64_t alignment =
      wanted >= 1 && wanted <= kLongestSide ? static_cast<std::uint64_t>(wanted) : 0;
  if (!std::has_single_bit(alignment)) throw Error("it is corrupt: its alignment is not a power of two");
  const std::uint64_t start = (file_.size() - reader.rest.size() + alignment - 1) / alignment * alignment;
  for (auto& [name, stored] : tensors_) {
    const Widening* widening = find_widening(stored.type);
    const std::uint64_t bytes = widening == nullptr ? stored.shape.bytes()
                                                    : stored.shape.rows * stored.shape.width /
                                                          widening->block_weights * widening->block_bytes;
    if (stored.offset % alignment != 0)
      throw Error("it is corrupt: the tensor " + quote(name) + " is out of place");
    if (stored.offset > file_.size() || start + stored.offset + bytes > file_.size())
      throw Error("it is cut short: the tensor " + quote(name) + " ends beyond its " +
                  to_string(file_.size()) + " bytes");
    stored.offset += start;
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
  for (const auto& [name, stored] : tensors_) names.push_back(name);
  return names;
}

Tensor Gguf::shape(std::string_view name) const {
  if (!has_tensor(name)) throw Error("it lacks the tensor " + quote(name));
  return tensors_.at(name).shape;
}

Tensor Gguf::tensor(std::string_view name, std::vector<std::byte>& widened) const {
  Tensor tensor = shape(name);
  const Stored& stored = tensors_.at(name);
  const auto* in = reinterpret_cast<const std::uint8_t*>(file_.data()) + stored.offset;
  tensor.data = reinterpret_cast<const std::byte*>(in);
  const Widening* widening = find_widening(stored.type);
  if (widening == nullptr) return tensor;
  widened.assign(tensor.bytes(), {});
  const std::size_t blocks = tensor.rows * tensor.width / widening->block_weights;
  const std::size_t wide_bytes = widened.size() / blocks;
  for (std::size_t i = 0; i < blocks; ++i)
    widening->widen(in + i * widening->block_bytes, &widened[i * wide_bytes]);
  tensor.data = widened.data();
  return tensor;
}

}  // namespace thermite::kernels
