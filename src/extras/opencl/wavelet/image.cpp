#include "image.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "base/domain/error.h"
#include "base/domain/quantities.h"
#include "base/domain/text.h"
#include "base/pattern/pattern.h"
#include "base/system/files.h"

namespace evenkeel::wavelet {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::size_t kLongestHeader = 2000;
constexpr std::int64_t kLongestSide = 1 << 24;

std::size_t readAt(int file, void* into, std::size_t size, std::size_t offset) {
  std::size_t done = 0;
  for (ssize_t count = 1; done < size && count > 0; done += std::max<ssize_t>(count, 0))
    count = ::pread(file, static_cast<char*>(into) + done, size - done, static_cast<off_t>(offset + done));
  return done;
}

template <class Number>
float valueAt(const char* bytes) {
  Number number;
  std::memcpy(&number, bytes, sizeof number);
  return static_cast<float>(number);
}

using Converter = float (*)(const char*);

Converter converterFor(std::string_view type) {
  for (const auto& [name, converter] :
       std::initializer_list<std::pair<std::string_view, Converter>>{{"<f4", valueAt<float>},
                                                                     {"<f8", valueAt<double>},
                                                                     {"|u1", valueAt<std::uint8_t>},
                                                                     {"|i1", valueAt<std::int8_t>},
                                                                     {"<u2", valueAt<std::uint16_t>},
                                                                     {"<i2", valueAt<std::int16_t>},
                                                                     {"<u4", valueAt<std::uint32_t>},
                                                                     {"<i4", valueAt<std::int32_t>},
                                                                     {"<i8", valueAt<std::int64_t>}}) {
    if (type == name) return converter;
  }
  return nullptr;
}

/// The transform is good to about 1e-6 of the largest value, and is meant to be good to 1e-4 of the range.
void checkPrecision(const Image& image, const std::string& name) {
  const auto [least, most] =
      std::minmax_element(image.values.get(), image.values.get() + image.height * image.width);
  const float largest = std::max(std::abs(*least), std::abs(*most));
  if (std::isinf(largest)) throw Error(name + " has values that are too large for float32; scale it first");
  if (*most > *least && largest > 100 * (*most - *least))
    fmt::print(stderr,
               "evenkeel: float32 blurs {}, whose values are far from zero; subtract their mean first\n",
               name);
}

struct Header {
  std::string type;
  bool byColumns = false;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::size_t end = 0;
};

Header readHeader(int file, const std::string& name) {
  std::string text(kLongestHeader, '\0');
  text.resize(readAt(file, text.data(), text.size(), 0));
  if (!text.starts_with(kMagic) || text.size() < 12) throw Error(name + " is not a .npy file");
  const std::size_t start = text[6] == 1 ? 10 : 12;
  std::uint32_t length = 0;
  std::memcpy(&length, &text[8], start - 8);
  if (start + length > text.size()) throw Error(name + " is cut short, or its header is damaged");
  text = text.substr(start, length);
  const auto field = [&](const char* pattern, const char* fault) {
    const std::vector<std::string_view> match = Pattern(pattern).find(text);
    if (match.empty()) throw Error(name + fault);
    return std::vector<std::string>(match.begin(), match.end());
  };
  const auto shape =
      field(R"('shape':\s*\((\d{1,9})L?,\s*(\d{1,9})L?,?\s*\))", " does not hold a two-dimensional array");
  return {field(R"('descr':\s*'([^']*)')", " does not hold plain numbers")[1],
          field(R"('fortran_order':\s*(True|False))", " has a damaged header")[1] == "True",
          std::stoll(shape[1]), std::stoll(shape[2]), start + length};
}

}  // namespace

Image::Image(std::int64_t rows, std::int64_t columns) : height(rows), width(columns) {
  const std::size_t bytes = rows * columns * sizeof(float);
  void* memory = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throwSystemError(fmt::format("cannot get {} of memory", toString(Bytes{bytes})));
  // With small pages, their faults would take longer than the transform.
  ::madvise(memory, bytes, MADV_HUGEPAGE);
  values = {static_cast<float*>(memory), [bytes](float* start) { ::munmap(start, bytes); }};
}

Image readNpy(const std::string& path) {
  const std::string name = printable(path);
  const Descriptor file = openFile(path, O_RDONLY | O_NONBLOCK);
  const Header header = readHeader(file.get(), name);
  const Converter convert = converterFor(header.type);
  if (convert == nullptr)
    throw Error(fmt::format("{} holds the type '{}', which is not supported; save it as float32", name,
                            printable(header.type, 20)));
  if (std::min(header.rows, header.columns) < 1 || std::max(header.rows, header.columns) > kLongestSide)
    throw Error(fmt::format("{} is {} x {}; each side must be from 1 to {}", name, header.rows,
                            header.columns, withThousands(kLongestSide)));
  const std::size_t size = header.type[2] - '0';
  const std::size_t bytes = header.rows * header.columns * size;
  const auto cutShort = [&] {
    return Error(
        fmt::format("{} is cut short: its header promises {} of values", name, toString(Bytes{bytes})));
  };
  if (static_cast<std::size_t>(::lseek(file.get(), 0, SEEK_END)) < header.end + bytes) throw cutShort();

  Image image(header.rows, header.columns);
  if (header.type == "<f4" && !header.byColumns) {
    if (readAt(file.get(), image.values.get(), bytes, header.end) != bytes) throw cutShort();
    return image;
  }
  const auto [lines, length] =
      header.byColumns ? std::pair(header.columns, header.rows) : std::pair(header.rows, header.columns);
  std::string line(length * size, '\0');
  for (std::int64_t outer = 0; outer < lines; ++outer) {
    if (readAt(file.get(), line.data(), line.size(), header.end + outer * line.size()) != line.size())
      throw cutShort();
    for (std::int64_t inner = 0; inner < length; ++inner)
      (header.byColumns ? image.view().row(inner)[outer] : image.view().row(outer)[inner]) =
          convert(&line[inner * size]);
  }
  if (size >= 4 && header.type != "<f4") checkPrecision(image, name);
  return image;
}

void writeNpy(const std::string& path, const Image& image) {
  constexpr int kHeaderLength = 118;
  const std::string header =
      fmt::format("{}\1{}{:c}{}{:<{}}\n", kMagic, '\0', kHeaderLength, '\0',
                  fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}, {}), }}", image.height,
                              image.width),
                  kHeaderLength - 1);
  writeFileOfParts(path, {header,
                          {reinterpret_cast<const char*>(image.values.get()),
                           image.height * image.width * sizeof(float)}});
}

}  // namespace evenkeel::wavelet
