#include "learn/predict/script_versions.h"

namespace evenkeel {

ScriptVersions::Standing ScriptVersions::identify(CommandShape& shape) const {
  const Key content = shape.version;
  if (content == 0 || firstVersion_ == 0) {
    latest_.apply(shape);
    return {.unseen = !names_.empty() && !names_.contains(shape.scriptName)};
  }
  shape.version = mix(shape.location, content) - firstVersion_;
  shape.location -= firstLocation_;
  if (versions_.contains(shape.version)) return {};
  if (const auto original = latestWithContent_.find(content); original != latestWithContent_.end())
    return {true, original->second};
  const auto before = latestAt_.find(shape.location);
  return {true, before == latestAt_.end() ? std::nullopt : std::optional(before->second)};
}

ScriptVersions::Standing ScriptVersions::admit(CommandShape& shape) {
  constexpr std::size_t kMostScripts = 8192;
  const Key content = shape.version;
  if (firstVersion_ == 0 && content != 0) {
    firstLocation_ = shape.location;
    firstVersion_ = mix(shape.location, content);
    versions_.insert(0);
  }
  const Standing standing = identify(shape);
  if (names_.size() > kMostScripts) names_.clear();
  names_.insert(shape.scriptName);
  if (content == 0) return standing;
  if (versions_.size() > kMostScripts) {
    versions_.clear();
    latestAt_.clear();
    latestWithContent_.clear();
  }
  versions_.insert(shape.version);
  latestAt_[shape.location] = latest_ = {shape.location, shape.version};
  latestWithContent_[content] = {shape.location, shape.version, true};
  return standing;
}

}  // namespace evenkeel
