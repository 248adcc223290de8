#pragma once

#include <array>

#include "base/domain/hash.h"

namespace evenkeel {

/// Schnor et al.'s Neuro-delay: a three-layer back-propagation net whose outputs are classes of delay.
class DelayNet {
 public:
  static constexpr std::size_t kInputs = 10;
  using Inputs = std::array<double, kInputs>;

  DelayNet();
  /// The weighted mean of the centres of the two strongest classes.
  [[nodiscard]] double delay(const Inputs& inputs) const;
  /// One step of gradient descent.
  void train(const Inputs& inputs, double delay, double rate);

 private:
  static constexpr std::size_t kHidden = 12;
  static constexpr std::size_t kClasses = 12;
  /// Each layer ends with a constant 1, for the bias.
  struct Activity {
    std::array<double, kInputs + 1> input{};
    std::array<double, kHidden + 1> hidden{};
    std::array<double, kClasses> output{};
  };

  [[nodiscard]] Activity forward(const Inputs& inputs) const;

  std::array<std::array<double, kInputs + 1>, kHidden> toHidden_{};
  std::array<std::array<double, kHidden + 1>, kClasses> toOutput_{};
};

}  // namespace evenkeel
