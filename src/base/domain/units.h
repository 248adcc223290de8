#pragma once

#include <chrono>
#include <compare>
#include <cstdint>
#include <limits>

namespace evenkeel {

using Seconds = std::chrono::duration<double>;
/// A live run counts from the Unix epoch, and a simulation from zero.
using Instant = std::chrono::time_point<std::chrono::system_clock, Seconds>;

inline constexpr Seconds kForever{std::numeric_limits<double>::infinity()};

template <class Tag, class Number>
struct Quantity {
  Number value{};
  auto operator<=>(const Quantity&) const = default;
  Quantity& operator+=(Quantity other) { return *this = *this + other; }
  Quantity& operator-=(Quantity other) { return *this = *this - other; }
  friend Quantity operator+(Quantity a, Quantity b) { return {a.value + b.value}; }
  friend Quantity operator-(Quantity a, Quantity b) { return {a.value - b.value}; }
};

using Bytes = Quantity<struct BytesTag, std::uint64_t>;
using Watts = Quantity<struct WattsTag, double>;
using Joules = Quantity<struct JoulesTag, double>;
using Instructions = Quantity<struct InstructionsTag, std::uint64_t>;

inline Joules operator*(Watts power, Seconds time) { return {power.value * time.count()}; }

}  // namespace evenkeel
