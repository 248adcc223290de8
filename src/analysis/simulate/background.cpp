#include "analysis/simulate/background.h"

#include <algorithm>

#include "base/domain/load.h"
#include "base/domain/text.h"

namespace evenkeel {

using LoadChange = Workload::LoadChange;

std::vector<LoadChange> backgroundFromTable(const Table& table, const std::vector<Device>& devices) {
  const std::size_t name = table.require("device");
  const std::size_t start = table.require("start");
  const std::size_t queue = table.require("run_queue");
  std::vector<std::string> names;
  names.reserve(devices.size());
  for (const Device& device : devices) names.push_back(device.name);
  std::vector<LoadChange> changes;
  for (std::size_t row = 0; row < table.size(); ++row) {
    const auto amount = [&](std::size_t column, double most) {
      const auto value = table.number(row, column);
      if (!value || *value > most)
        table.fail(row, column, value ? "the number is too large" : "the cell is empty");
      return *value;
    };
    const std::string_view wanted = trimmed(table.text(row, name));
    const std::size_t before = changes.size();
    for (std::uint32_t device = 0; device < devices.size(); ++device) {
      if (devices[device].name == wanted || devices[device].kind == wanted)
        changes.push_back({device, Seconds{amount(start, 1e12)}, amount(queue, 1e6)});
    }
    if (changes.size() == before)
      table.fail(row, name, "no device or kind has that name" + suggestion(wanted, names));
  }
  std::stable_sort(changes.begin(), changes.end(), [](const auto& a, const auto& b) {
    return std::pair(a.device, a.start) < std::pair(b.device, b.start);
  });
  return changes;
}

Seconds endUnderLoad(const Workload& workload, std::uint32_t device, Seconds start, Seconds work) {
  const std::vector<LoadChange>& changes = workload.background;
  auto next = std::partition_point(changes.begin(), changes.end(), [&](const auto& c) {
    return std::pair(c.device, c.start) <= std::pair(device, start);
  });
  const int slots = workload.devices[device].slots;
  for (;; ++next) {
    const double delay = sharingDelay(
        next != changes.begin() && (next - 1)->device == device ? (next - 1)->runQueue : 0, slots, slots);
    if (next == changes.end() || next->device != device || start + work * delay <= next->start)
      return start + work * delay;
    work -= (next->start - start) / delay;
    start = next->start;
  }
}

std::vector<LoadChange> samplesOf(const Workload& workload) {
  std::vector<LoadChange> samples;
  const std::vector<LoadChange>& changes = workload.background;
  for (std::size_t i = 0; i < changes.size(); ++i) {
    const LoadChange& change = changes[i];
    const bool first = i == 0 || changes[i - 1].device != change.device;
    const Seconds until =
        i + 1 < changes.size() && changes[i + 1].device == change.device ? changes[i + 1].start : kForever;
    // Load that is there from the start was there before it too.
    samples.push_back({change.device, change.start,
                       !first                      ? changes[i - 1].runQueue
                       : change.start > Seconds{0} ? 0
                                                   : change.runQueue});
    for (const int later : {1, 2, 3, 5, 10, 20, 40, 80, 160, 320}) {
      if (change.start + Seconds{later} < until)
        samples.push_back({change.device, change.start + Seconds{later}, change.runQueue});
    }
  }
  std::stable_sort(samples.begin(), samples.end(),
                   [](const auto& a, const auto& b) { return a.start < b.start; });
  return samples;
}

}  // namespace evenkeel
