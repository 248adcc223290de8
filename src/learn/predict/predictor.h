#pragma once

#include <span>
#include <string_view>

#include "base/domain/device.h"
#include "base/domain/example.h"
#include "base/domain/job.h"
#include "base/domain/prediction.h"

namespace evenkeel {

struct Question {
  JobId job;
  const Command* command = nullptr;
  int width = 1;
};

/// The scheduler's only source of run times.
class Predictor {
 public:
  virtual ~Predictor() = default;

  /// Fills one answer for each kind.
  virtual void predict(const Question& question, std::span<const std::string_view> kinds,
                       std::span<Prediction> answers) const = 0;
  /// Shows a sample of the commands about to run, so that settings can be told from serial numbers.
  virtual void survey(std::span<const Question> upcoming) = 0;
  virtual void learn(const Example& example) = 0;
  /// Shows a device's figures, which hint at its speed until runs tell.
  virtual void noteDevice(const Device& /*device*/) {}
  /// Changes whenever answers may have changed.
  [[nodiscard]] virtual std::uint64_t revision() const = 0;
};

}  // namespace evenkeel
