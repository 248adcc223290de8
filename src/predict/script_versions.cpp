#include "predict/script_versions.h"

namespace evenkeel {

ScriptVersions::Standing ScriptVersions::identify(CommandShape& shape) const {
  if (firstVersion_ == 0) {
    shape.location = shape.version = 0;
    return {};
  }
  if (shape.version == 0) {
    shape.location = latestLocation_;
    shape.version = latestAt_.at(latestLocation_);
    return {};
  }
  shape.location -= firstLocation_;
  shape.version -= firstVersion_;
  if (versions_.contains(shape.version)) return {};
  const auto before = latestAt_.find(shape.location);
  return {true, before == latestAt_.end() ? std::nullopt : std::optional(before->second)};
}

ScriptVersions::Standing ScriptVersions::admit(CommandShape& shape) {
  constexpr std::size_t kMostScripts = 8192;
  if (firstVersion_ == 0) {
    if (shape.version == 0) return identify(shape);
    firstLocation_ = shape.location;
    firstVersion_ = shape.version;
    versions_.insert(0);
  }
  const Standing standing = identify(shape);
  if (versions_.size() + latestAt_.size() > kMostScripts) {
    versions_.clear();
    latestAt_.clear();
  }
  versions_.insert(shape.version);
  latestAt_[latestLocation_ = shape.location] = shape.version;
  return standing;
}

}  // namespace evenkeel
