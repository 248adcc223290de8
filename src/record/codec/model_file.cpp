#include "record/codec/model_file.h"

#include <fmt/core.h>

#include "base/domain/error.h"
#include "base/domain/hash.h"
#include "base/domain/quantities.h"
#include "record/codec/packing.h"

// The names and positions below are a stored format.

namespace evenkeel {

EVENKEEL_FIELDS(Point, values, words, device)
EVENKEEL_FIELDS(Encoder::Number, name, knee, centre, scale)
EVENKEEL_FIELDS(Encoder::Text, name, words)
EVENKEEL_FIELDS(Encoder, numbers, texts, devices, traits)
EVENKEEL_FIELDS(Neighbours, count, points, targets)
EVENKEEL_FIELDS(Covariance, relevance, slopes, traitRelevance, amplitudes)
EVENKEEL_FIELDS(GaussianProcess, covariance, mean, points, weights)
EVENKEEL_FIELDS(Forest, trees, base, scale, votes)
EVENKEEL_FIELDS(Blend, members, weights)
EVENKEEL_FIELDS(TimeModel, encoder, blends, description)

/// One flat list, three numbers a node.
template <>
struct Packing<Forest::Tree> {
  static void write(Packer& out, const Forest::Tree& tree) {
    out.pack_array(static_cast<std::uint32_t>(3 * tree.size()));
    for (const Forest::Node& node : tree) out.pack(node.column).pack(node.value).pack(node.below);
  }

  static void read(const msgpack::object& in, Forest::Tree& tree) {
    const auto numbers = itemsOf(in);
    if (numbers.size() % 3 != 0) throw msgpack::type_error();
    for (auto at = numbers.begin(); at != numbers.end(); at += 3)
      tree.push_back({at[0].as<std::int32_t>(), at[1].as<float>(), at[2].as<std::uint32_t>()});
  }
};

/// Its kind shows in the names of its fields.
template <>
struct Packing<Regressor> {
  static void write(Packer& out, const Regressor& estimator) {
    std::visit([&](const auto& member) { out.pack(member); }, estimator);
  }

  static void read(const msgpack::object& in, Regressor& estimator) {
    const auto fields = in.as<std::map<std::string_view, msgpack::object>>();
    if (fields.contains("trees")) {
      estimator = in.as<Forest>();
    } else if (fields.contains("targets")) {
      estimator = in.as<Neighbours>();
    } else if (fields.contains("covariance")) {
      estimator = in.as<GaussianProcess>();
    } else {
      throw msgpack::type_error();
    }
  }
};

namespace {

constexpr std::string_view kMagic = "evenkeel model ";
constexpr int kFormat = 1;

std::string checksumLine(std::string_view body) { return fmt::format("{:016x}\n", keyOf(body)); }

}  // namespace

std::string encodeModel(const TimeModel& model) {
  const std::string body = packed(model);
  return fmt::format("{}{}\n{}{}", kMagic, kFormat, checksumLine(body), body);
}

TimeModel decodeModel(std::string_view bytes, const std::string& name) {
  const auto damaged = [&](std::string_view how) {
    return Error(fmt::format("the model {} is damaged ({}); train it again, or restore a copy", name, how));
  };
  if (!bytes.starts_with(kMagic))
    throw Error(name + " is damaged or is not a model file; 'evenkeel model train' makes one");
  const std::size_t lineEnd = bytes.find('\n');
  const double format = toNumber(bytes.substr(kMagic.size(), lineEnd - kMagic.size())).value_or(0);
  if (format > kFormat) {
    throw Error(
        fmt::format("the model {} is from a newer version of Evenkeel (format {}; this one reads up to {})",
                    name, format, kFormat));
  }
  const std::size_t bodyStart = lineEnd + 1 + checksumLine("").size();
  if (format != kFormat || lineEnd == std::string_view::npos || bytes.size() < bodyStart)
    throw damaged("its header is incomplete");
  const std::string_view body = bytes.substr(bodyStart);
  if (!bytes.substr(lineEnd + 1).starts_with(checksumLine(body))) throw damaged("its checksum is wrong");
  TimeModel model;
  if (!unpack(body, model) || !model.sound()) throw damaged("its parts do not fit together");
  return model;
}

}  // namespace evenkeel
