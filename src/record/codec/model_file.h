#pragma once

#include <string>
#include <string_view>

#include "learn/trained/time_model.h"

namespace evenkeel {

inline constexpr std::size_t kLargestModelFile = std::size_t{512} << 20;

/// A line with the format's number, a line with a checksum, and MessagePack.
std::string encodeModel(const TimeModel& model);
/// Throws an Error, with `name` in it, for anything but a whole model of a known format.
TimeModel decodeModel(std::string_view bytes, const std::string& name);

}  // namespace evenkeel
