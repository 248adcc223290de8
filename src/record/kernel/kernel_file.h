#pragma once

#include <optional>

#include "base/domain/features.h"
#include "record/kernel/trace.h"

namespace evenkeel {

/// What is known of one kernel without its source.
struct KernelDescription {
  /// The features of this launch: the kernel's own, and the counts from its formulas.
  [[nodiscard]] Features featuresFor(const LaunchShape& launch) const;
  /// A launch for a problem of that size: each integer argument, and each dimension that the kernel uses.
  [[nodiscard]] LaunchShape launchOfSize(double size) const;

  std::string name;
  Features features;
  std::vector<std::string> arguments;
  int dimensions = 1;
  /// For one work-item, in reverse Polish notation. docs/opencl.md has the words.
  std::map<std::string, std::string> formulas;
};

using KernelFile = std::vector<KernelDescription>;

/// The JSON of `kernel features`. A flat object of features is read as one kernel. Throws an Error with
/// `name`.
KernelFile parseKernelFile(std::string text, const std::string& name);
std::string formatKernelFile(const KernelFile& kernels);

/// For a job that launches each kernel once. Counts that the file holds are used as they are, and others are
/// estimated if there is a size.
Features featuresOfSize(const KernelFile& kernels, std::optional<double> size);

/// Adds up counts, and keeps the larger data_size.
void addFeatures(Features& total, const Features& part);
/// Whether the feature grows with every launch, as opposed to describing the code.
bool countsWork(std::string_view feature);

}  // namespace evenkeel
