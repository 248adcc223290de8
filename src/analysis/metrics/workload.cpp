#include "analysis/metrics/workload.h"

#include <algorithm>

namespace evenkeel {

void Workload::setDevices(std::vector<Device> list) {
  devices = std::move(list);
  kinds.clear();
  for (const Device& device : devices) {
    if (kindIndex(device.kind) == kinds.size()) kinds.push_back(device.kind);
  }
}

std::size_t Workload::kindIndex(std::string_view kind) const {
  return static_cast<std::size_t>(std::find(kinds.begin(), kinds.end(), kind) - kinds.begin());
}

std::size_t Workload::predictedCosts() const {
  std::size_t count = 0;
  for (const Job& job : jobs)
    count += static_cast<std::size_t>(
        std::count_if(job.costs.begin(), job.costs.end(), [](const Cost& c) { return c.predicted; }));
  return count;
}

Footprint Workload::footprintOf(const Job& job, const Device& device) const {
  const Needs own = job.spec.own ? needs.ofJob(job.spec.own->amounts) : Needs{};
  const Needs& stated = job.spec.own ? own : needs;
  if (device.type == DeviceType::Gpu) return {stated.slots, stated.gpus};
  return {
      std::max(stated.slots, std::min(cpusWhere(stated.cpus, device.kind, "cpu").value_or(1), device.slots))};
}

}  // namespace evenkeel
