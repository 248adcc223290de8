#include "engine/scheduler/device_health.h"

namespace evenkeel {
namespace {

constexpr int kFailuresInARow = 3;

}  // namespace

void DeviceHealth::failed(DeviceId device, JobId job) { records_[device].victims.insert(job); }

std::vector<DeviceId> DeviceHealth::succeeded(DeviceId device, JobId job) {
  records_.erase(device);
  std::vector<DeviceId> atFault;
  for (auto& [other, record] : records_) {
    if (record.victims.erase(job) > 0 && ++record.proven == kFailuresInARow) atFault.push_back(other);
  }
  return atFault;
}

void DeviceHealth::dismiss(JobId job) {
  for (auto& [device, record] : records_) record.victims.erase(job);
}

bool DeviceHealth::suspected(DeviceId device, BatchId batch) const {
  const auto found = records_.find(device);
  if (found == records_.end()) return false;
  const Record& record = found->second;
  int open = 0;
  for (auto job = record.victims.lower_bound({batch, 0});
       job != record.victims.end() && job->batch == batch && open < kFailuresInARow; ++job)
    ++open;
  return open > 0 && open + record.proven >= kFailuresInARow;
}

}  // namespace evenkeel
