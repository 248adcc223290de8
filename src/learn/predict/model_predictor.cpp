#include "learn/predict/model_predictor.h"

#include <algorithm>

namespace evenkeel {
namespace {

constexpr std::size_t kAnswersKept = 100'000;
/// About a model's error on a program that it has never seen.
constexpr double kFirstSpread = 0.9;
constexpr std::uint32_t kRunsToOutweighHistory = 8;
/// Learning from every run this short would cost more than it could save: after so many, one in so many will
/// do.
constexpr Seconds kBrief{0.02};
constexpr std::size_t kBriefRunsSampled = 64;

}  // namespace

void ModelPredictor::use(std::shared_ptr<const TimeModel> model) {
  model_ = std::move(model);
  corrections_ = std::make_unique<Learner>(Learner::Subject::Factors);
  answers_.clear();
  briefRuns_.clear();
  ++modelsUsed_;
}

bool ModelPredictor::covers(const Command& command) const {
  if (!model_ || command.features.empty()) return false;
  const auto given = [&](const auto& column) {
    const std::size_t at = command.features.find(column.name + '\t');
    return at == 0 || (at != std::string::npos &&
                       command.features.find('\n' + column.name + '\t', at - 1) != std::string::npos);
  };
  const Encoder& encoder = model_->encoder;
  return std::any_of(encoder.numbers.begin(), encoder.numbers.end(), given) ||
         std::any_of(encoder.texts.begin(), encoder.texts.end(), given);
}

double ModelPredictor::modelSeconds(const Command& command, std::string_view kind) const {
  if (answers_.size() == kAnswersKept) answers_.clear();
  const auto [entry, added] =
      answers_.try_emplace(mix(std::hash<std::string>{}(command.features), keyOf(kind)));
  if (added) entry->second = model_->predict(unpackFeatures(command.features), kind).count();
  return entry->second;
}

void ModelPredictor::correct(const Example& example) {
  if (!covers(example.command)) return;
  if (example.elapsed < kBrief) {
    if (briefRuns_.size() == kAnswersKept) briefRuns_.clear();
    const std::string_view program =
        std::string_view(example.command.text).substr(0, example.command.text.find(' '));
    const std::size_t seen = briefRuns_[mix(keyOf(program), keyOf(example.kind))]++;
    if (seen >= kBriefRunsSampled && seen % kBriefRunsSampled != 0) return;
  }
  Example factor = example;
  factor.usage = {};
  factor.elapsed /= modelSeconds(example.command, example.kind);
  corrections_->learn(factor);
  corrections_->takeForgotten();
}

void ModelPredictor::learn(const Example& example) {
  learner_.learn(example);
  correct(example);
}

void ModelPredictor::survey(std::span<const Question> upcoming) {
  learner_.survey(upcoming);
  if (!upcoming.empty() && covers(*upcoming[0].command)) corrections_->survey(upcoming);
}

void ModelPredictor::predict(const Question& question, std::span<const std::string_view> kinds,
                             std::span<Prediction> answers) const {
  if (!covers(*question.command)) return learner_.predict(question, kinds, answers);
  corrections_->predict(question, kinds, answers);
  learner_.predictUsage(question, kinds, answers);
  if (!answers.empty() && answers[0].runs < kRunsToOutweighHistory) {
    // Runs made without features say more about this program than a model of others does.
    std::vector<Prediction> learned(answers.size());
    learner_.predict(question, kinds, learned);
    if (learned[0].runs > 2 * answers[0].runs &&
        std::all_of(learned.begin(), learned.end(),
                    [](const Prediction& p) { return p.spread < kFirstSpread / 2; })) {
      std::copy(learned.begin(), learned.end(), answers.begin());
      return;
    }
  }
  for (std::size_t k = 0; k < kinds.size(); ++k) {
    Prediction& answer = answers[k];
    answer.median *= modelSeconds(*question.command, kinds[k]);
    answer.spread = std::min(answer.spread, kFirstSpread);
    answer.doubt = std::min(answer.doubt, kFirstSpread);
  }
}

}  // namespace evenkeel
