#pragma once

#include <deque>
#include <map>
#include <optional>

#include "base/domain/delay_example.h"
#include "base/domain/load.h"
#include "base/domain/prediction.h"
#include "base/domain/random.h"
#include "learn/predict/delay_net.h"

namespace evenkeel {

/// `own` is how many of our jobs would be on the device, with this one.
Situation situationOf(const LoadHistory& load, int own, CpuShares shares);

/// The YALB delay and a net for each kind, and which has lately been more accurate there.
/// Every delay here is relative to the same device when idle.
class DelayModels {
 public:
  static constexpr std::size_t kExamplesKept = 512;

  void learn(const DelayExample& example);
  /// Empty until the kind has had enough runs, some of them under load.
  [[nodiscard]] std::optional<double> neuro(std::string_view kind, const Situation& situation) const;
  [[nodiscard]] bool neuroLeads(std::string_view kind) const;
  [[nodiscard]] double best(std::string_view kind, const Situation& situation) const;

 private:
  struct Model {
    DelayNet net;
    std::deque<DelayExample> idle;
    std::deque<DelayExample> loaded;  ///< Kept apart, so that a quiet week does not push them out.
    Random random{1};
    double yalbError = 0;
    double neuroError = 0;

    [[nodiscard]] bool trained() const;
  };

  std::map<std::string, Model, std::less<>> models_;
};

/// Whether the example says anything about a device under load.
inline bool underLoad(const DelayExample& example) { return example.situation.loaded(); }

}  // namespace evenkeel
