#pragma once

#include <evenkeel/split.h>

#include <array>
#include <numbers>
#include <vector>

#include "image.h"

namespace evenkeel::wavelet {

/// JPEG 2000's lifting steps, with its gains scaled as PyWavelets' bior4.4 has them.
inline constexpr std::array<float, 4> kSteps{-1.586134342059924F, -0.052980118572961F, 0.882911075530934F,
                                             0.443506852043971F};
inline constexpr float kLowGain = static_cast<float>(std::numbers::sqrt2 / 1.230174104914001);
inline constexpr float kHighGain = -1 / kLowGain;
/// The rows on each side that a row's result depends on.
inline constexpr std::int64_t kHalo = 4;

/// One level, either way. Rows are counted as in the picture: an even one belongs to the low bands.
struct Level {
  [[nodiscard]] std::int64_t lowWidth() const { return (width + 1) / 2; }
  [[nodiscard]] std::int64_t lowHeight() const { return (height + 1) / 2; }
  /// The two halves of that row in the bands.
  [[nodiscard]] float* lowPart(std::int64_t y) const {
    return y % 2 == 0 ? coarse.row(y / 2) : bands.row(lowHeight() + y / 2);
  }
  [[nodiscard]] float* highPart(std::int64_t y) const {
    return bands.row(y / 2 + (y % 2 == 0 ? 0 : lowHeight())) + lowWidth();
  }
  [[nodiscard]] std::array<float, 4> steps() const {
    return forward ? kSteps : std::array{-kSteps[3], -kSteps[2], -kSteps[1], -kSteps[0]};
  }

  bool forward = true;
  std::int64_t height = 0;
  std::int64_t width = 0;
  View picture;
  View bands;   ///< The three detail bands are in their places here.
  View coarse;  ///< The fourth band, which is the next level's picture.
};

/// Computes those rows of a level. Its results must not depend on how the rows are divided.
using RowWorker = std::function<void(const Level&, Range)>;

RowWorker cpuWorker();

struct OpenClWorker {
  std::string name;
  double flops = 1;
  double memory = 1;
  double units = 1;
  RowWorker run;
};
/// For each device with `wanted` in its name.
std::vector<OpenClWorker> openClWorkers(const std::string& wanted, std::size_t memory);

}  // namespace evenkeel::wavelet
