#pragma once

#include "server/machines.h"

namespace evenkeel {

/// The answers to the requests that only look. Each throws an Error to refuse.
class Views {
 public:
  Views(const Scheduler& scheduler, Journal& journal, const Machines& machines,
        const Subscriptions& subscriptions)
      : scheduler_(scheduler), journal_(journal), machines_(machines), subscriptions_(subscriptions) {}

  [[nodiscard]] message::Progress progress(BatchId id, bool withForecast) const;
  [[nodiscard]] message::MoveProgress moveProgress(JobId id) const;
  [[nodiscard]] message::DeviceList devices() const;
  /// The batches that Slurm's agents could work on.
  [[nodiscard]] std::vector<const Batch*> batchesWantingRoom() const;
  [[nodiscard]] std::size_t demand() const;

  std::string slurmTrouble;
  std::string clusterFault;

 private:
  [[nodiscard]] message::Progress progressOf(BatchId id, bool withForecast) const;

  const Scheduler& scheduler_;
  Journal& journal_;
  const Machines& machines_;
  const Subscriptions& subscriptions_;
};

}  // namespace evenkeel
