#pragma once

#include <cstdint>
#include <random>

#include "base/domain/units.h"

namespace evenkeel::faults {

/// All of a run's randomness. It uses no distribution, as those differ between standard libraries.
class Chance {
 public:
  explicit Chance(std::uint64_t seed) : engine_(seed) {}

  std::size_t below(std::size_t end) { return engine_() % end; }
  bool oneIn(std::size_t count) { return count > 0 && below(count) == 0; }
  Seconds upTo(double most) { return Seconds{most * static_cast<double>(below(1'000'000)) * 1e-6}; }
  template <class List>
  auto& of(List& list) {
    return *std::next(list.begin(), static_cast<std::ptrdiff_t>(below(list.size())));
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace evenkeel::faults
