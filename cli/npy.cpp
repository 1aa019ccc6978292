#include "cli/npy.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <optional>
#include <utility>

#include "cli/text.hpp"

namespace tilery::cli {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";

struct TypeRow {
  std::string_view name;
  std::string_view code;  // NumPy's
  int size;
  std::string_view aliases;  // what else numpy.dtype takes for it on 64-bit Linux
};
// In the order of tilery_dtype.
constexpr std::array<TypeRow, TILERY_U4 + 1> kTypes = {{
    {"f64", "f8", 8, "d float64 double float float_"},
    {"f32", "f4", 4, "f float32 single"},
    {"f16", "f2", 2, "e float16 half"},
    {"bf16", "V2", 2, "bfloat16"},
    {"i8", "i1", 1, "b int8 byte"},
    {"u8", "u1", 1, "B uint8 ubyte"},
    {"i16", "i2", 2, "h int16 short"},
    {"u16", "u2", 2, "H uint16 ushort"},
    {"i32", "i4", 4, "i int32 intc"},
    {"u32", "u4", 4, "I uint32 uintc"},
    {"i64", "i8", 8, "l q n p int64 int int_ intp long longlong"},
    {"u64", "u8", 8, "L Q N P uint64 uint uintp ulong ulonglong"},
    {"bool", "b1", 1, "? bool bool_ bool8"},
    {"c64", "c8", 8, "F complex64 csingle singlecomplex"},
    {"c128", "c16", 16, "D complex128 complex complex_ cdouble cfloat"},
    // A file has a whole byte for each of these, so it is found as i8 or u8.
    {"i4", "i1", 1, ""},
    {"u4", "u1", 1, ""},
}};

// Reads the header, which is a Python dictionary literal.
class LiteralReader {
 public:
  explicit LiteralReader(std::string_view literal) : rest_(literal) {}

  bool take(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }
  void expect(std::string_view token) {
    if (!take(token)) refuse("its header is damaged: expected ", token);
  }
  std::string_view string() {
    take("u");  // Python 2's Unicode strings
    const std::string_view quote = take("\"") ? "\"" : "'";
    if (quote == "'") expect(quote);
    const std::string_view value = rest_.substr(0, rest_.find(quote));
    rest_.remove_prefix(value.size());
    expect(quote);
    return value;
  }
  bool boolean() {
    if (take("True")) return true;
    expect("False");
    return false;
  }
  std::vector<int64_t> tuple() {
    std::vector<int64_t> values;
    expect("(");
    for (; !take(")"); take(",")) {
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), values.emplace_back());
      if (error != std::errc() || values.back() < 0)
        refuse("its header is damaged: the shape is not a list of extents");
      rest_.remove_prefix(end - rest_.data());
      take("L");  // Python 2's long integers
    }
    return values;
  }

 private:
  std::string_view rest_;
};

tilery_dtype parse_type(std::string_view description) {
  const std::string_view code = description.substr(description.find_first_of("<>|=") == 0 ? 1 : 0);
  const auto* found = std::ranges::find_if(kTypes, [&](const TypeRow& row) {
    return text(' ', row.code, ' ', row.aliases, ' ').find(text(' ', code, ' ')) != std::string::npos;
  });
  if (found == kTypes.end() || code.find(' ') != std::string_view::npos)
    refuse("its dtype '", description.substr(0, 16), "' is none that a spec can have");
  return static_cast<tilery_dtype>(found - kTypes.begin());
}

// Returns whether the data is big-endian.
bool parse_header(std::string_view literal, NpyArray& array) {
  LiteralReader reader(literal);
  std::optional<std::string_view> description;
  std::optional<bool> fortran_order;
  std::optional<std::vector<int64_t>> shape;
  reader.expect("{");
  for (; !reader.take("}"); reader.take(",")) {
    const std::string_view key = reader.string();
    reader.expect(":");
    if (key == "descr") {
      if (reader.take("[")) refuse("it holds a structured array, not numbers");
      description = reader.string();
    } else if (key == "fortran_order") {
      fortran_order = reader.boolean();
    } else if (key == "shape") {
      shape = reader.tuple();
    } else {
      refuse("its header is damaged: it has an unknown key");
    }
  }
  if (!description || !fortran_order || !shape) refuse("its header is damaged: it lacks descr, fortran_order or shape");
  array.type = parse_type(*description);
  array.fortran_order = *fortran_order;
  array.shape = *shape;
  return description->starts_with('>');
}

size_t data_bytes(const NpyArray& array) {
  if (std::ranges::count(array.shape, 0) > 0) return 0;
  int64_t bytes = size_of(array.type);
  for (const int64_t extent : array.shape)
    if (__builtin_mul_overflow(bytes, extent, &bytes)) refuse("its header is damaged: the shape is too large");
  return bytes;
}

const char* why_sizes_differ(std::string_view data, size_t needed) {
  if (data.size() < needed) return "it is truncated, or its header's shape is too large";
  if (data.substr(needed).starts_with(kMagic)) return "it holds more than one array";
  return "its header's shape is too small, or other bytes follow the array";
}

void swap_byte_order(NpyArray& array) {
  const bool is_complex = array.type == c64 || array.type == c128;
  const int width = size_of(array.type) / (is_complex ? 2 : 1);
  for (auto number = array.data.begin(); number != array.data.end(); number += width)
    std::reverse(number, number + width);
}

}  // namespace

std::string_view name_of(tilery_dtype type) { return kTypes[type].name; }
int size_of(tilery_dtype type) { return kTypes[type].size; }

NpyArray parse_npy(std::string content) {
  if (content.empty()) refuse("it is empty");
  if (content.starts_with("PK")) refuse("it is a zip archive such as .npz; save each array with numpy.save");
  if (!kMagic.starts_with(content.substr(0, kMagic.size()))) refuse("it is not a .npy file");
  const auto header_byte = [&](size_t place) -> size_t {
    if (place >= content.size()) refuse("it is truncated: it ends within its header");
    return static_cast<uint8_t>(content[place]);
  };
  const size_t version = header_byte(kMagic.size());
  if (version < 1 || version > 3) refuse("its format version is ", version, ", not 1, 2 or 3");
  size_t header_start = kMagic.size() + 2;
  size_t header_size = 0;
  for (int byte = 0; byte < (version == 1 ? 2 : 4); ++byte) header_size |= header_byte(header_start++) << (8 * byte);
  header_byte(header_start + header_size - 1);

  NpyArray array;
  const bool big_endian = parse_header(std::string_view(content).substr(header_start, header_size), array);
  array.data = std::move(content.erase(0, header_start + header_size));
  const size_t needed = data_bytes(array);
  if (array.data.size() != needed)
    refuse(why_sizes_differ(array.data, needed), ": it has ", array.data.size(), " bytes of data, and ",
           name_of(array.type), '[', joined(array.shape), "] takes ", needed);
  if (big_endian) swap_byte_order(array);
  return array;
}

std::string npy_header(tilery_dtype type, std::span<const int64_t> shape) {
  const std::string_view code = kTypes[type == bf16 ? u16 : type].code;
  std::string literal = text("{'descr': '", size_of(type) == 1 ? '|' : '<', code, "', 'fortran_order': False, ",
                             "'shape': (", joined(shape, ", "), shape.size() == 1 ? "," : "", "), }");
  constexpr int64_t kPreamble = 10;
  const int64_t size =
      (kPreamble + std::ssize(literal) + 64) / 64 * 64 - kPreamble;  // with a newline, to a multiple of 64
  literal.resize(size - 1, ' ');
  return text(kMagic, '\1', '\0', static_cast<char>(size & 255), static_cast<char>(size >> 8), literal, '\n');
}

}  // namespace tilery::cli
