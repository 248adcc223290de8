#pragma once

#include <map>
#include <set>

#include "engine/scheduler/policy.h"

namespace evenkeel {

/// The jobs of a graph that could start now, each in the queue of one column, and the rules by which free
/// devices take them.
class ReadyJobs {
 public:
  struct Entry {
    JobId job;
    std::size_t column = 0;
    Instant turn;               ///< When it was planned to start.
    std::vector<double> times;  ///< By column.
    std::optional<Seconds> chain;
    bool critical = false;
  };
  /// Starts it there if the rules allow.
  using Start = std::function<bool(const Entry&, DeviceId, bool takenOver)>;

  /// Empties it. `prices` are for a second of a lane.
  void reset(const World& world, std::vector<std::vector<DeviceId>> columns, std::vector<double> prices);
  void add(Entry entry);
  [[nodiscard]] bool contains(JobId job) const { return entries_.contains(job); }
  [[nodiscard]] const std::vector<std::vector<DeviceId>>& columns() const { return columns_; }
  /// For a job that no plan has placed. Empty if it can run in none.
  [[nodiscard]] std::optional<std::size_t> bestColumn(const std::vector<double>& times) const;
  [[nodiscard]] Instant nextTurn() const;

  /// Gives the free devices those of their own jobs whose turn is no later than `until`.
  void serve(const World& world, Instant until, const Start& start);
  /// Gives the devices that are still free the jobs of other columns that would end sooner there.
  void takeOver(const World& world, const Start& start);

 private:
  using Turn = std::tuple<Instant, double, JobId>;
  struct Queue {
    std::set<Turn> turns;
    double work = 0;
    double lanes = 0;
  };

  void remove(JobId job);
  /// Null, and it is dropped, if it is not waiting any more.
  const Entry* stillWaiting(const World& world, JobId job);
  /// By column.
  [[nodiscard]] std::map<std::size_t, std::vector<DeviceId>> freeDevices(const World& world) const;
  void serve(const World& world, std::size_t column, std::vector<DeviceId> devices, Instant until,
             const Start& start);
  [[nodiscard]] const Entry* bestToTakeOver(std::size_t column,
                                            const std::map<std::size_t, double>& waits) const;

  std::vector<std::vector<DeviceId>> columns_;
  std::map<DeviceId, std::size_t> columnOf_;
  std::vector<double> prices_;
  std::vector<Queue> queues_;
  std::map<JobId, Entry> entries_;
};

}  // namespace evenkeel
