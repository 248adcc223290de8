#pragma once

#include <cstdint>
#include <string_view>

namespace evenkeel {

/// A hash that stands for a name. It is the same on every machine, so runs can be replayed, and
/// checkpoints and models store it, so it must never change.
using Key = std::uint64_t;

constexpr Key mix(Key a, Key b) {
  Key x = (a * 0x9E3779B97F4A7C15U) ^ (b + 0xBF58476D1CE4E5B9U);
  x = (x ^ (x >> 31)) * 0x94D049BB133111EBU;
  return x ^ (x >> 29);
}

constexpr Key keyOf(std::string_view text) {
  Key hash = 0xCBF29CE484222325U;
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001B3U;
  return hash;
}

}  // namespace evenkeel
