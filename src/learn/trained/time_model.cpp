#include "learn/trained/time_model.h"

#include <algorithm>

#include "base/domain/overloaded.h"

namespace evenkeel {
namespace {

bool soundTree(const Forest::Tree& tree, std::size_t width) {
  for (std::size_t at = 0; at < tree.size(); ++at) {
    const Forest::Node& node = tree[at];
    if (node.column >= 0 &&
        (static_cast<std::size_t>(node.column) >= width || node.below <= at || node.below >= tree.size() - 1))
      return false;
  }
  return !tree.empty();
}

bool soundEstimator(const Regressor& estimator, const Encoder& encoder) {
  const std::size_t width = encoder.valueNames().size();
  const auto fit = [&](const std::vector<Point>& points, std::size_t count) {
    return count > 0 && points.size() == count &&
           std::all_of(points.begin(), points.end(), [&](const Point& p) {
             return p.values.size() == width && p.words.size() == encoder.texts.size();
           });
  };
  return std::visit(
      Overloaded{
          [&](const Forest& forest) {
            return (forest.votes.empty() || forest.votes.size() == forest.trees.size()) &&
                   std::all_of(forest.trees.begin(), forest.trees.end(),
                               [&](const Forest::Tree& tree) { return soundTree(tree, width); });
          },
          [&](const Neighbours& near) { return near.count > 0 && fit(near.points, near.targets.size()); },
          [&](const GaussianProcess& process) {
            return fit(process.points, process.weights.size()) &&
                   process.covariance.relevance.size() == encoder.numbers.size() &&
                   process.covariance.slopes.size() == encoder.numbers.size();
          }},
      estimator);
}

}  // namespace

double Blend::predict(const Point& point) const {
  double sum = 0;
  for (std::size_t i = 0; i < members.size(); ++i)
    sum += weights[i] * std::visit([&](const auto& member) { return member.predict(point); }, members[i]);
  return sum;
}

double TimeModel::logSeconds(const Point& point) const {
  constexpr double kFarthest = 25;
  const double result = blends[blends.size() == 1 ? 0 : point.device].predict(point);
  return std::isnan(result) ? 0 : std::clamp(result, -kFarthest, kFarthest);
}

Seconds TimeModel::predict(const Features& features, std::string_view device) const {
  if (const auto known = encoder.findDevice(device))
    return Seconds{std::exp(logSeconds(encoder.encode(features, *known)))};
  double sum = 0;
  for (std::size_t other = 0; other < encoder.devices.size(); ++other)
    sum += logSeconds(encoder.encode(features, other));
  return Seconds{std::exp(sum / static_cast<double>(encoder.devices.size()))};
}

bool TimeModel::sound() const {
  const std::size_t devices = encoder.devices.size();
  return devices > 0 && encoder.traits.size() == devices &&
         (blends.size() == 1 || blends.size() == devices) &&
         std::all_of(blends.begin(), blends.end(), [&](const Blend& blend) {
           return !blend.members.empty() && blend.members.size() == blend.weights.size() &&
                  std::all_of(blend.members.begin(), blend.members.end(),
                              [&](const Regressor& member) { return soundEstimator(member, encoder); });
         });
}

}  // namespace evenkeel
