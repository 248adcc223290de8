#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

/// Shares one range of work among unequal workers in this process, so that they all finish together.
namespace evenkeel {

/// The units from `from` up to, and without, `to`.
struct Range {
  std::int64_t from = 0;
  std::int64_t to = 0;

  [[nodiscard]] std::int64_t size() const { return to - from; }
};

/// The shares of a device that others hold, from 0 to 1.
struct Occupancy {
  double processors = 0;
  double memory = 0;
};

struct Worker {
  /// What a SplitHistory knows it by. Workers with one name are taken to be alike.
  std::string name;
  /// Does those units and returns when they are done. It is always called from the same thread of its own.
  /// If it throws, the worker is dropped and another gets the whole piece.
  std::function<void(Range)> run;
  /// The most units that its memory holds at once; zero for no limit.
  std::int64_t largestPiece = 0;

  /// For the methods "proportional" and "fuzzy", in any units that all workers share.
  double flops = 1;
  double memory = 1;
  double parallelism = 1;
  /// For "fuzzy", which asks before each piece.
  std::function<Occupancy()> occupancy;
};

/// What earlier splits of the same work have shown. With it, no piece is spent on finding out.
class SplitHistory {
 public:
  SplitHistory();
  /// From what save() returned. Throws std::invalid_argument if the text is damaged.
  explicit SplitHistory(const std::string& saved);

  [[nodiscard]] std::string save() const;

 private:
  friend class SplitRun;
  struct Content;
  std::shared_ptr<const Content> content_;
};

struct SplitOptions {
  /// "plan", "even", "proportional", "guided" or "fuzzy".
  std::string method = "plan";
  /// Read, and brought up to date, if given.
  SplitHistory* history = nullptr;
};

struct WorkerReport {
  std::int64_t units = 0;
  std::int64_t pieces = 0;
  double busySeconds = 0;
  std::string failure;  ///< What it threw, if it did.
};

/// Returns, with a report for each worker, once every unit is done. Only the piece of a worker that threw is
/// run twice. If every worker fails, it throws what the first one threw. Bad arguments throw
/// std::invalid_argument.
std::vector<WorkerReport> splitRange(Range range, const std::vector<Worker>& workers,
                                     const SplitOptions& options = {});

}  // namespace evenkeel
