#include "engine/scheduler/device_health.h"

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
  int open = 0;
  for (auto job = record.victims.lower_bound({batch, 0});
       job != record.victims.end() && job->batch == batch && open < kFailuresInARow; ++job)
    ++open;
  return open > 0 && open + record.proven >= kFailuresInARow;
}

void DeviceHealth::pardon(DeviceId device) {
  records_.erase(device);
  bans_.erase(device);
}

void DeviceHealth::ban(DeviceId device, Key program, Instant now) {
  constexpr Seconds kFirstBan{10 * 60};
  constexpr Seconds kLongestBan{24 * 3600};
  Ban& ban = bans_[device];
  if (ban.programs.empty()) ban.length = std::clamp(2 * ban.length, kFirstBan, kLongestBan);
  ban.programs.insert(program);
  ban.until = now + ban.length;
  records_.erase(device);
}

std::vector<DeviceId> DeviceHealth::avoidedBy(Key program) const {
  std::vector<DeviceId> devices;
  for (const auto& [device, ban] : bans_) {
    if (ban.programs.size() > 1 || ban.programs.contains(program)) devices.push_back(device);
  }
  return devices;
}

std::vector<DeviceId> DeviceHealth::everBanned() const {
  std::vector<DeviceId> devices;
  devices.reserve(bans_.size());
  for (const auto& [device, ban] : bans_) devices.push_back(device);
  return devices;
}

bool DeviceHealth::liftDueBans(Instant now) {
  bool any = false;
  for (auto& [device, ban] : bans_) {
    if (ban.until > now) continue;
    ban = {.length = ban.length};
    any = true;
  }
  return any;
}

Instant DeviceHealth::nextLifting() const {
  Instant next{kForever};
  for (const auto& [device, ban] : bans_) next = std::min(next, ban.until);
  return next;
}

}  // namespace evenkeel
