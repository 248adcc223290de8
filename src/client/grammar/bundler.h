#pragma once

#include <deque>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/domain/limits.h"

namespace evenkeel {

struct BundleOptions {
  std::size_t records = 1;  ///< The most for one job.
  /// Commands stay shorter. The default leaves room for a prologue.
  std::size_t bytes = limits::kCommandBytes - 2000;
  std::size_t spreadOver = 0;  ///< If it is set, the last job's records are shared among that many.
};

/// Gathers records into the arguments of jobs, as -n, -X and their relatives ask.
class Bundler {
 public:
  using Arguments = std::vector<std::string>;
  using Measure = std::function<std::size_t(std::span<const std::string>)>;
  using Take = std::function<void(Arguments&)>;

  /// `lengthOf` gives that of the command with those arguments.
  Bundler(BundleOptions options, Measure lengthOf) : options_(options), lengthOf_(std::move(lengthOf)) {}

  void add(Arguments& record, const Take& take);
  /// At the end of the input.
  void finish(const Take& take);

 private:
  [[nodiscard]] Arguments firstRecords(std::size_t count) const;
  void release(std::size_t count, const Take& take);

  BundleOptions options_;
  Measure lengthOf_;
  std::deque<Arguments> records_;
  std::size_t length_ = 0;
};

}  // namespace evenkeel
