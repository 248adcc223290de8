#pragma once

#include <compare>
#include <cstdint>
#include <functional>

namespace evenkeel {

template <class Tag, class Number>
struct Id {
  Number value{};
  auto operator<=>(const Id&) const = default;
};

using BatchId = Id<struct BatchTag, std::uint32_t>;
using AttemptId = Id<struct AttemptTag, std::uint64_t>;
using ExampleId = Id<struct ExampleTag, std::uint64_t>;
/// Positions in the scheduler's tables. They are never stored or sent; names are.
using DeviceId = Id<struct DeviceTag, std::uint32_t>;
using MachineId = Id<struct MachineTag, std::uint32_t>;
using KindId = Id<struct KindTag, std::uint32_t>;

/// Written "3.7" for job 7 of batch 3. Both count from 1.
struct JobId {
  BatchId batch;
  std::uint32_t number = 0;
  auto operator<=>(const JobId&) const = default;
};

}  // namespace evenkeel

template <class Tag, class Number>
struct std::hash<evenkeel::Id<Tag, Number>> {
  std::size_t operator()(evenkeel::Id<Tag, Number> id) const noexcept { return id.value; }
};
