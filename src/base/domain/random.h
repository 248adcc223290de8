#pragma once

#include <cstddef>

#include "base/domain/hash.h"

namespace evenkeel {

/// A small seeded generator whose sequence does not depend on the standard library.
class Random {
 public:
  explicit Random(Key seed) : state_(seed) {}
  Key next() { return mix(++state_, 0x2545F4914F6CDD1DU); }
  std::size_t below(std::size_t bound) { return static_cast<std::size_t>(((next() >> 32) * bound) >> 32); }
  double fraction() { return static_cast<double>(next() >> 11) * 0x1p-53; }

 private:
  Key state_;
};

}  // namespace evenkeel
