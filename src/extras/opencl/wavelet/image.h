#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace evenkeel::wavelet {

/// Rows of floats that belong to someone else.
struct View {
  [[nodiscard]] float* row(std::int64_t y) const { return first + y * stride; }

  float* first = nullptr;
  std::int64_t stride = 0;
};

struct Image {
  /// Its values are not set.
  Image(std::int64_t rows, std::int64_t columns);

  [[nodiscard]] View view() const { return {values.get(), width}; }

  std::int64_t height;
  std::int64_t width;
  std::shared_ptr<float> values;
};

/// A two-dimensional array of any usual real type. Throws an Error that says what is wrong with the file.
Image readNpy(const std::string& path);
/// As float32, whole or not at all.
void writeNpy(const std::string& path, const Image& image);

}  // namespace evenkeel::wavelet
