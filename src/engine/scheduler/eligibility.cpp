#include "engine/scheduler/eligibility.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/domain/limits.h"
#include "base/domain/quantities.h"
#include "base/domain/text.h"

namespace evenkeel {
namespace {

bool names(const std::string& selector, const DeviceState& state) {
  const Device& device = state.device;
  if (selector == device.kind || selector == device.name ||
      (state.machine.value != 0 && selector == machineOf(device.name)))
    return true;
  if (selector == "opencl") return !device.opencl.empty();
  return !state.sidelined && (selector == "any" || selector == typeName(device.type));
}

bool namedByAny(const std::vector<std::string>& selectors, const DeviceState& state) {
  return std::any_of(selectors.begin(), selectors.end(), [&](const auto& s) { return names(s, state); });
}

/// A submitter who masks GPUs means it, even if the coordinator was started with more in view.
bool maskedOut(const Device& device, const Needs& needs) {
  const auto& mask = device.vendor == GpuVendor::Nvidia ? needs.nvidiaMask : needs.amdMask;
  if (device.gpuOrdinal < 0 || !mask || !machineOf(device.name).empty()) return false;
  const auto entries = split(*mask, ',');
  return std::none_of(entries.begin(), entries.end(),
                      [&](const std::string& entry) { return matchesMaskEntry(device, trimmed(entry)); });
}

bool selected(const DeviceState& state, const Needs& needs) {
  const Device& device = state.device;
  if (!state.listed || maskedOut(device, needs)) return false;
  if (needs.gpusOnly && device.type != DeviceType::Gpu) return false;
  const auto singlesOut = [&](const std::string& name) { return name == device.kind || name == device.name; };
  if (device.emulated && !needs.portable && std::none_of(needs.on.begin(), needs.on.end(), singlesOut) &&
      std::none_of(needs.variants.begin(), needs.variants.end(), singlesOut))
    return false;
  if (!needs.on.empty()) return namedByAny(needs.on, state);
  return device.type == DeviceType::Cpu || namedByAny(needs.variants, state);
}

bool largeEnough(const Device& device, const Needs& needs) {
  return device.slots >= needs.slots &&
         (device.memory.value == 0 || memoryNeededOn(device, needs) <= device.memory);
}

/// A job that declares no video memory is taken to need a tenth of the card's.
bool crowdedOut(const DeviceState& state, const Needs& needs) {
  const Bytes all = state.device.memory;
  return all.value > 0 &&
         state.foreignMemory + (needs.gpuMemory.value > 0 ? needs.gpuMemory : Bytes{all.value / 10}) > all &&
         state.foreignMemory.value > 0;
}

bool suits(const Machine& host, const Needs& needs) {
  return (host.memory.value == 0 || needs.memory <= host.memory) &&
         (!host.remote() || (!needs.nested && (needs.staged || host.sharedFolders.contains(needs.folder))));
}

/// How many of the jobs the machines' RAM would hold.
int mostByMemory(const Fleet& fleet, const std::vector<DeviceId>& devices, Bytes needed) {
  std::map<MachineId, std::uint64_t> jobs;
  for (const DeviceId id : devices) {
    const Bytes memory = fleet.hostOf(id).memory;
    jobs[fleet[id].machine] = memory.value == 0 ? limits::kJobsPerBatch : memory.value / needed.value;
  }
  std::uint64_t sum = 0;
  for (const auto& [machine, count] : jobs) sum += count;
  return static_cast<int>(std::min<std::uint64_t>(sum, limits::kJobsPerBatch));
}

int variantFor(const Device& device, const Needs& needs) {
  for (const std::string& selector : {device.kind, std::string(typeName(device.type))}) {
    const auto found = std::find(needs.variants.begin(), needs.variants.end(), selector);
    if (found != needs.variants.end()) return static_cast<int>(found - needs.variants.begin()) + 1;
  }
  return 0;
}

std::vector<DeviceId> ableToFormGangs(const Fleet& fleet, const Needs& needs, std::vector<DeviceId> devices) {
  const auto isGpu = [&](DeviceId id) { return fleet[id].device.type == DeviceType::Gpu; };
  std::map<GangKey, int> cards;
  for (const DeviceId id : devices) cards[gangOf(fleet[id])] += isGpu(id) ? 1 : 0;
  std::erase_if(devices, [&](DeviceId id) { return isGpu(id) && cards[gangOf(fleet[id])] < needs.gpus; });
  return devices;
}

bool onOffer(const DeviceState& state, const Needs& needs) {
  return selected(state, needs) && largeEnough(state.device, needs);
}

/// What keeps a device that is on offer from taking the jobs for now.
std::optional<std::string_view> hindranceOf(const Fleet& fleet, DeviceId id, const Needs& needs) {
  if (fleet[id].drained) return "drained";
  if (!fleet[id].online) return "offline";
  if (!suits(fleet.hostOf(id), needs)) return "without its folder, or short of memory";
  if (crowdedOut(fleet[id], needs)) return "other processes hold their memory";
  return std::nullopt;
}

std::vector<DeviceId> usableDevices(const Fleet& fleet, const Needs& needs) {
  std::vector<DeviceId> trusted;
  std::vector<DeviceId> setAside;
  for (DeviceId id; id.value < fleet.devices().size(); ++id.value) {
    const DeviceState& state = fleet[id];
    if (hindranceOf(fleet, id, needs) || !onOffer(state, needs)) continue;
    (state.setAside ? setAside : trusted).push_back(id);
  }
  std::vector<DeviceId> usable = ableToFormGangs(fleet, needs, trusted);
  if (!usable.empty()) return usable;
  trusted.insert(trusted.end(), setAside.begin(), setAside.end());
  return ableToFormGangs(fleet, needs, trusted);
}

std::optional<std::string> unknownSelector(const Fleet& fleet, const Needs& needs) {
  std::vector<std::string> kinds{"cpu", "gpu"};
  std::vector<std::string> all{"any", "opencl"};
  for (const DeviceState& state : fleet.devices()) {
    if (!state.listed) continue;
    if (state.machine.value != 0) all.push_back(machineOf(state.device.name));
    if (std::count(kinds.begin(), kinds.end(), state.device.kind) == 0) kinds.push_back(state.device.kind);
    all.push_back(state.device.name);
  }
  all.insert(all.begin(), kinds.begin(), kinds.end());
  for (const std::string& name : needs.on) {
    if (std::count(all.begin(), all.end(), name) > 0) continue;
    return fmt::format("--on: no device type, kind or name is '{}'{}", printable(name, 60),
                       suggestion(name, all));
  }
  for (const std::string& name : needs.variants) {
    if (std::count(kinds.begin(), kinds.end(), name) > 0) continue;
    return fmt::format("--variant: no device type or kind is '{}'{}", printable(name, 60),
                       suggestion(name, kinds));
  }
  return std::nullopt;
}

std::string tooLarge(const std::vector<const Device*>& offered, const Needs& needs) {
  const Device* widest =
      *std::max_element(offered.begin(), offered.end(), [](auto a, auto b) { return a->slots < b->slots; });
  if (widest->slots < needs.slots) {
    return fmt::format("--slots {} is more than any device has; the largest is {} with {}", needs.slots,
                       widest->name, counted(widest->slots, "slot"));
  }
  const Device* roomiest = widest;
  for (const Device* device : offered) {
    if (device->slots >= needs.slots && device->memory > roomiest->memory) roomiest = device;
  }
  return fmt::format("{} {} is more than any device has; the largest is {} with {}",
                     roomiest->type == DeviceType::Gpu ? "--gpu-memory" : "--memory",
                     toString(memoryNeededOn(*roomiest, needs)), roomiest->name, toString(roomiest->memory));
}

}  // namespace

bool dropForeignMasks(const Fleet& fleet, Needs& needs) {
  bool dropped = false;
  for (const GpuVendor vendor : {GpuVendor::Nvidia, GpuVendor::Amd}) {
    int cards = 0;
    int hidden = 0;
    for (const DeviceState& state : fleet.devices()) {
      if (!state.online || state.machine.value != 0 || state.device.type != DeviceType::Gpu ||
          state.device.vendor != vendor)
        continue;
      ++cards;
      hidden += maskedOut(state.device, needs) ? 1 : 0;
    }
    if (cards == 0 || hidden < cards) continue;
    (vendor == GpuVendor::Nvidia ? needs.nvidiaMask : needs.amdMask).reset();
    dropped = true;
  }
  return dropped;
}

Eligibility eligibilityFor(const Fleet& fleet, const Needs& needs) {
  const std::vector<DeviceId> usable = usableDevices(fleet, needs);
  int cpuLanes = 0;
  int gpuLanes = 0;
  for (const DeviceId id : usable) {
    (fleet[id].device.type == DeviceType::Cpu ? cpuLanes : gpuLanes) += fleet[id].device.slots / needs.slots;
  }
  Eligibility result{.places = std::vector<Eligibility::Place>(fleet.devices().size()),
                     .overbooks = cpuLanes > 0 && (needs.maxRunning > cpuLanes + gpuLanes || needs.nested)};
  for (const DeviceId id : usable) {
    const Device& device = fleet[id].device;
    const bool gpu = device.type == DeviceType::Gpu;
    int lanes = device.slots / needs.slots;
    if (result.overbooks && !gpu) {
      lanes = std::max(lanes, (lanes * (needs.maxRunning - gpuLanes) + cpuLanes - 1) / cpuLanes);
    }
    const int slots = std::max(device.slots, lanes * needs.slots);
    const Bytes memory = memoryNeededOn(device, needs);
    if (memory.value > 0 && device.memory.value > 0) {
      lanes = static_cast<int>(std::min<std::uint64_t>(lanes, device.memory.value / memory.value));
    }
    const Pool wanted{
        fleet[id].kind,
        variantFor(device, needs),
        needs.slots * (gpu ? needs.gpus : 1),
        0,
        {},
        fleet[id].delay,
        // Where transfers or an allocation's end matter, no two machines are interchangeable.
        needs.staged || fleet.hostOf(id).leaves < Instant{kForever} ? fleet[id].machine : MachineId{}};
    auto pool = std::find_if(result.pools.begin(), result.pools.end(), [&](const Pool& p) {
      return p.kind == wanted.kind && p.delay == wanted.delay && p.machine == wanted.machine;
    });
    if (pool == result.pools.end()) pool = result.pools.insert(pool, wanted);
    pool->devices.push_back(id);
    pool->lanes += lanes;
    result.places[id.value] = {static_cast<int>(pool - result.pools.begin()), slots};
    result.mostAtOnce += lanes;
  }
  if (needs.gpus > 1) result.mostAtOnce -= gpuLanes - gpuLanes / needs.gpus;
  if (needs.maxRunning > 0) result.mostAtOnce = std::min(result.mostAtOnce, needs.maxRunning);
  if (needs.memory.value > 0)
    result.mostAtOnce = std::min(result.mostAtOnce, mostByMemory(fleet, usable, needs.memory));
  return result;
}

std::string hindrancesOf(const Fleet& fleet, const Needs& needs) {
  std::map<std::string_view, std::vector<std::string>> hindered;
  for (DeviceId id; id.value < fleet.devices().size(); ++id.value) {
    const DeviceState& state = fleet[id];
    if (onOffer(state, needs))
      hindered[hindranceOf(fleet, id, needs).value_or("too few together")].push_back(state.device.name);
  }
  std::vector<std::string> causes;
  causes.reserve(hindered.size());
  for (const auto& [cause, names] : hindered)
    causes.push_back(fmt::format("{} ({})", printable(join(names, ", "), 80), cause));
  return join(causes, "; ");
}

std::optional<std::string> refusalOf(const Fleet& fleet, const Needs& needs) {
  if (auto unknown = unknownSelector(fleet, needs)) return unknown;
  std::vector<const Device*> offered;
  Bytes roomiest;
  std::map<GangKey, int> gpus;
  int most = 0;
  for (const DeviceState& state : fleet.devices()) {
    if (!selected(state, needs)) continue;
    offered.push_back(&state.device);
    const Bytes memory = fleet.machines()[state.machine.value].memory;
    roomiest = std::max(roomiest, memory.value == 0 ? needs.memory : memory);
    if (state.device.type == DeviceType::Gpu && largeEnough(state.device, needs))
      most = std::max(most, ++gpus[gangOf(state)]);
  }
  if (offered.empty()) {
    if (needs.on.empty()) return "there is no CPU device; add --on gpu or --on any";
    if (needs.on == std::vector<std::string>{"opencl"}) {
      return "--on opencl: no OpenCL device is on offer. Install a driver and the package evenkeel-opencl, "
             "and run "
             "'evenkeel shutdown'; or in devices.toml, give devices the key opencl";
    }
    return fmt::format(
        "--on {}: no such {} is on offer; see 'evenkeel devices'. GPU masks count, both yours and that of "
        "the command which "
        "started the coordinator; 'evenkeel shutdown' forgets the latter",
        join(needs.on, ","), needs.gpusOnly ? "GPU" : "device");
  }
  if (needs.memory > roomiest) {
    return fmt::format("--memory {} is more than any machine has; the largest on offer is {}",
                       toString(needs.memory), toString(roomiest));
  }
  if (std::none_of(offered.begin(), offered.end(),
                   [&](const Device* device) { return largeEnough(*device, needs); }))
    return tooLarge(offered, needs);
  if (needs.gpus > 1 && most < needs.gpus) {
    return fmt::format("--gpus {} is more than any machine has; the largest set on offer is {}", needs.gpus,
                       counted(most, "GPU"));
  }
  return std::nullopt;
}

}  // namespace evenkeel
