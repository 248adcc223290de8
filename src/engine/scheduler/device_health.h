#pragma once

#include <map>
#include <set>
#include <vector>

#include "base/domain/hash.h"
#include "base/domain/ids.h"
#include "base/domain/units.h"

namespace evenkeel {

/// Tells a broken device from broken jobs: only the device's victims succeed elsewhere.
class DeviceHealth {
 public:
  /// A failure of a job that will be tried again.
  void failed(DeviceId device, JobId job);
  /// Returns the devices that this success shows to be at fault.
  std::vector<DeviceId> succeeded(DeviceId device, JobId job);
  /// The job has failed for good, or was cancelled, and so accuses nobody.
  void dismiss(JobId job);
  void pardon(DeviceId device);

  /// Keeps that program off the device for a while, and for longer each time. Once two programs are kept off,
  /// all are.
  void ban(DeviceId device, Key program, Instant now);
  [[nodiscard]] std::vector<DeviceId> avoidedBy(Key program) const;
  [[nodiscard]] std::vector<DeviceId> everBanned() const;
  /// Returns whether there were any.
  bool liftDueBans(Instant now);
  [[nodiscard]] Instant nextLifting() const;

  /// Whether to give it no new job of the batch until its victims have run elsewhere. A device that
  /// fails in a millisecond would otherwise use up a try of every job in the queue.
  [[nodiscard]] bool suspected(DeviceId device, BatchId batch) const;

 private:
  /// Since the device last ran a job well.
  struct Record {
    std::set<JobId> victims;
    int proven = 0;
  };

  struct Ban {
    std::set<Key> programs;
    Instant until{kForever};
    Seconds length{};
  };

  std::map<DeviceId, Record> records_;
  std::map<DeviceId, Ban> bans_;
};

}  // namespace evenkeel
