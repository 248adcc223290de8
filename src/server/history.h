#pragma once

#include "engine/scheduler/scheduler.h"
#include "learn/predict/learner.h"
#include "learn/predict/model_predictor.h"
#include "server/journal.h"

namespace evenkeel {

struct Predictors {
  Learner learner;
  ModelPredictor withModel{learner};
};

/// Keeps what the predictors know the same as what the record holds.
class History {
 public:
  /// Teaches them all that was learned before.
  History(const Context& context, Journal& journal, Predictors& predictors, Scheduler& scheduler);

  /// Runs that are known already are skipped, so an import that was cut short can be repeated.
  void import(std::vector<Example> examples, const Respond& respond);
  [[nodiscard]] bool importing() const { return importing_; }
  void recordSpeeds(const message::Probed& probed);
  /// A model that cannot be read costs only its predictions. Returns why it cannot.
  const std::string& reloadModel();
  void dropForgotten();

  [[nodiscard]] message::Predictions predict(const message::Predict& request) const;
  [[nodiscard]] std::optional<std::string> whyUnmodelled(const Command& command) const;

 private:
  struct Import;

  void assumeSpeeds(const std::string& kind, const Speeds& speeds);
  bool importSome(Import& import);

  const Context& context_;
  Journal& journal_;
  Predictors& predictors_;
  Scheduler& scheduler_;
  std::string modelFault_;
  bool importing_ = false;
};

}  // namespace evenkeel
