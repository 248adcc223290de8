#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "domain/job.h"
#include "system/files.h"

namespace evenkeel {

/// Finds the files that commands name, and their sizes, for the learner.
class InputMeter {
 public:
  explicit InputMeter(const std::string& folder);

  void measure(Command& command);
  void measure(JobSpec& job);

 private:
  std::optional<Bytes> sizeOf(const std::string& path);

  Descriptor folder_;
  /// The words that every command of a batch shares are looked up once.
  std::unordered_map<std::string, std::optional<Bytes>> seen_;
};

}  // namespace evenkeel
