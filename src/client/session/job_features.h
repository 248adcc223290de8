#pragma once

#include <map>

#include "base/domain/job.h"
#include "client/grammar/arguments.h"
#include "record/kernel/kernel_file.h"

namespace evenkeel {

std::vector<Option> featureOptions();

/// Gives commands the features that --kernel or --features name. Each file is read once.
class FeatureSource {
 public:
  explicit FeatureSource(const Arguments& arguments);

  /// As given, with any replacement strings. Empty if neither option was.
  [[nodiscard]] const std::string& pattern() const { return pattern_; }
  /// The command's largest number is taken as the problem's size.
  void describe(Command& command, const std::string& path);

 private:
  std::string pattern_;
  bool fromSource_;
  std::vector<std::string> options_;
  std::map<std::string, KernelFile> files_;
  std::map<std::pair<std::string, std::optional<double>>, std::string> packed_;
};

}  // namespace evenkeel
