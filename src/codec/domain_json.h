#pragma once

// The field names and enum numbers below are a stored format: add to them, and never rename or reorder.
// This header is slow to compile, so include it only where bytes are made or read.

#include <nlohmann/json.hpp>
#include <optional>

#include "domain/attempt.h"
#include "domain/batch_spec.h"
#include "domain/job.h"

namespace nlohmann {

// NOLINTBEGIN(readability-identifier-naming): the library looks for these names.
template <class T>
struct adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& value) { out = value ? json(*value) : json(); }
  static void from_json(const json& in, std::optional<T>& value) {
    value = in.is_null() ? std::nullopt : std::optional(in.get<T>());
  }
};

template <>
struct adl_serializer<evenkeel::Seconds> {
  static void to_json(json& out, evenkeel::Seconds value) { out = value.count(); }
  static void from_json(const json& in, evenkeel::Seconds& value) {
    value = evenkeel::Seconds{in.get<double>()};
  }
};

template <class Wrapper>
struct WrappedNumberSerializer {
  static void to_json(json& out, Wrapper wrapper) { out = wrapper.value; }
  static void from_json(const json& in, Wrapper& wrapper) { in.get_to(wrapper.value); }
};
// NOLINTEND(readability-identifier-naming)

template <class Tag, class Number>
struct adl_serializer<evenkeel::Id<Tag, Number>> : WrappedNumberSerializer<evenkeel::Id<Tag, Number>> {};
template <class Tag, class Number>
struct adl_serializer<evenkeel::Quantity<Tag, Number>>
    : WrappedNumberSerializer<evenkeel::Quantity<Tag, Number>> {};

}  // namespace nlohmann

/// Fields that are missing keep their defaults and unknown ones are ignored, so formats can grow.
#define EVENKEEL_FIELDS NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT

namespace evenkeel {

EVENKEEL_FIELDS(InputFile, path, size)
EVENKEEL_FIELDS(Command, text, inputs, features)
EVENKEEL_FIELDS(Needs, on, slots, gpus, memory, gpuMemory, variants, maxRunning, nested, gpusOnly, nvidiaMask,
                amdMask, staged, folder, portable)
EVENKEEL_FIELDS(HaltRule, when, counting, threshold, percent)
EVENKEEL_FIELDS(LaunchContext, folder, shell, environment, umask, niceness)
EVENKEEL_FIELDS(SplitSpec, command, method, unitMemory, largestPiece)
EVENKEEL_FIELDS(StagedFiles, inputs, outputs)
EVENKEEL_FIELDS(BatchSpec, needs, priority, after, tries, timeout, estimate, deadline, policy, objective,
                inOrder, restartable, halt, launch, joblog, keepOrder, tagged, exported, split, splitFiles,
                checkpointSignal, mark)

/// Throws a nlohmann::json::exception. The library's own reader would overflow the stack on deep nesting.
nlohmann::json unpacked(std::string_view bytes);

/// MessagePack rather than JSON text, because commands and variables need not be UTF-8.
inline std::string packed(const nlohmann::json& value) {
  std::string bytes;
  nlohmann::json::to_msgpack(value, bytes);
  return bytes;
}

}  // namespace evenkeel
