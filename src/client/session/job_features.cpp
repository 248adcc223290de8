#include "client/session/job_features.h"

#include "base/domain/error.h"
#include "base/domain/quantities.h"
#include "base/domain/shell_words.h"
#include "base/domain/text.h"
#include "base/system/files.h"
#include "record/kernel/analysis.h"

namespace evenkeel {
namespace {

constexpr std::size_t kLargestFile = 16 << 20;

/// To within about 2%, so that a sweep over sizes asks the model only so often.
std::optional<double> sizeIn(const Command& command) {
  double largest = 0;
  for (const std::string& word : commandWords(command.text))
    largest = std::max(largest, toNumber(valueOfWord(word)).value_or(0));
  if (largest < 1) return std::nullopt;
  const double step = std::exp2(std::max(std::floor(std::log2(largest)) - 5, 0.0));
  return std::round(largest / step) * step;
}

}  // namespace

std::vector<Option> featureOptions() {
  return {{"kernel", "FILE.cl", "the jobs' OpenCL source, for the model in use to predict from"},
          {"kernel-options", "'-D...'", "the options that it is built with"},
          {"features", "FILE.json", "the same from 'kernel features --json', without the source"}};
}

FeatureSource::FeatureSource(const Arguments& arguments)
    : pattern_(arguments.value("kernel").value_or(arguments.value("features").value_or(""))),
      fromSource_(arguments.has("kernel")),
      options_(commandWords(arguments.value("kernel-options").value_or(""), kAnySize)) {
  if (fromSource_ && arguments.has("features")) throw Error("give --kernel or --features, not both");
}

void FeatureSource::describe(Command& command, const std::string& path) {
  KernelFile& kernels = files_[path];
  if (kernels.empty()) {
    kernels = fromSource_ ? analyseKernelFile(Home::fromEnvironment(), path, options_)
                          : parseKernelFile(readFile(path, kLargestFile), printable(path));
  }
  const auto [entry, added] = packed_.try_emplace({path, sizeIn(command)});
  if (added) entry->second = packFeatures(featuresOfSize(kernels, entry->first.second));
  command.features = entry->second;
}

}  // namespace evenkeel
