#include "schedule/device_health.h"

#include <algorithm>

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
  const auto open = std::count_if(record.victims.begin(), record.victims.end(),
                                  [&](JobId job) { return job.batch == batch; });
  return open > 0 && open + record.proven >= kFailuresInARow;
}

}  // namespace evenkeel
