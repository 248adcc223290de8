#include "codec/model_file.h"

#include <fmt/core.h>

#include "codec/domain_json.h"
#include "domain/error.h"
#include "domain/hash.h"
#include "domain/quantities.h"

// The names and positions below are a stored format.

namespace evenkeel {

EVENKEEL_FIELDS(Point, values, words, device)
EVENKEEL_FIELDS(Encoder::Number, name, knee, centre, scale)
EVENKEEL_FIELDS(Encoder::Text, name, words)
EVENKEEL_FIELDS(Encoder, numbers, texts, devices, traits)
EVENKEEL_FIELDS(Neighbours, count, points, targets)
EVENKEEL_FIELDS(Covariance, relevance, slopes, traitRelevance, amplitudes)
EVENKEEL_FIELDS(GaussianProcess, covariance, mean, points, weights)

namespace {

using nlohmann::json;

constexpr std::string_view kMagic = "evenkeel model ";
constexpr int kFormat = 1;

/// A tree is one flat list, three numbers a node.
json stored(const Forest& forest) {
  json trees = json::array();
  for (const Forest::Tree& tree : forest.trees) {
    json& list = trees.emplace_back(json::array());
    for (const Forest::Node& node : tree) list.insert(list.end(), {node.column, node.value, node.below});
  }
  return {
      {"trees", std::move(trees)}, {"base", forest.base}, {"scale", forest.scale}, {"votes", forest.votes}};
}

json stored(const Neighbours& neighbours) { return neighbours; }
json stored(const GaussianProcess& process) { return process; }

Estimator readEstimator(const json& in) {
  if (in.contains("targets")) return in.get<Neighbours>();
  if (in.contains("covariance")) return in.get<GaussianProcess>();
  Forest forest{.base = in.at("base"), .scale = in.at("scale"), .votes = in.at("votes")};
  for (const json& list : in.at("trees")) {
    Forest::Tree& tree = forest.trees.emplace_back();
    for (std::size_t at = 0; at < list.size(); at += 3)
      tree.push_back({list.at(at), list.at(at + 1), list.at(at + 2)});
  }
  return forest;
}

TimeModel readModel(const json& in) {
  TimeModel model{.encoder = in.at("encoder"), .description = in.at("description")};
  for (const json& part : in.at("blends")) {
    Blend& blend = model.blends.emplace_back(Blend{.weights = part.at("weights")});
    for (const json& member : part.at("members")) blend.members.push_back(readEstimator(member));
  }
  return model;
}

std::string checksumLine(std::string_view body) { return fmt::format("{:016x}\n", keyOf(body)); }

}  // namespace

std::string encodeModel(const TimeModel& model) {
  json blends = json::array();
  for (const Blend& blend : model.blends) {
    json members = json::array();
    for (const Estimator& member : blend.members)
      members.push_back(std::visit([](const auto& estimator) { return stored(estimator); }, member));
    blends.push_back({{"members", std::move(members)}, {"weights", blend.weights}});
  }
  const std::string body =
      packed({{"encoder", model.encoder}, {"blends", std::move(blends)}, {"description", model.description}});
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
  try {
    TimeModel model = readModel(unpacked(body));
    if (!model.sound()) throw damaged("its parts do not fit together");
    return model;
  } catch (const json::exception& failure) {
    throw damaged(failure.what());
  }
}

}  // namespace evenkeel
