#include <fmt/format.h>

#include <algorithm>

#include "cli/client.h"
#include "cli/console.h"
#include "cli/subcommands.h"
#include "discovery/devices_file.h"
#include "domain/quantities.h"
#include "domain/text.h"
#include "report/json.h"
#include "report/text_table.h"

namespace evenkeel {
namespace {

const char* stateOf(const message::DeviceStatus& status) {
  if (!status.online) return "offline";
  if (status.drained) return "drained";
  if (status.setAside) return "set aside";
  return status.usedSlots > 0 ? "busy" : "idle";
}

int list(Client& client, bool json) {
  const auto reply = client.ask<message::DeviceList>(message::ListDevices{});
  for (const std::string& warning : reply.warnings) tell(warning);
  TextTable table({"NAME", "KIND", "TYPE", ">SLOTS USED", ">MEMORY", "STATE", "GPU OR CPUS"});
  Json devices = Json::array();
  for (const message::DeviceStatus& status : reply.devices) {
    const Device& device = status.device;
    const bool sized = device.memory.value > 0;
    table.add({device.name, device.kind, typeName(device.type),
               fmt::format("{}/{}", status.usedSlots, device.slots), sized ? toString(device.memory) : "",
               stateOf(status),
               device.gpuId.empty() ? fmt::format("{}", fmt::join(device.cpus, ",")) : device.gpuId});
    devices.add(Json::object({{"name", device.name},
                              {"kind", device.kind},
                              {"type", typeName(device.type)},
                              {"online", status.online},
                              {"drained", status.drained},
                              {"set_aside", status.setAside},
                              {"slots", device.slots},
                              {"used_slots", status.usedSlots},
                              {"memory_bytes", sized ? Json(device.memory) : Json()},
                              {"gpu", device.gpuId.empty() ? Json() : Json(device.gpuId)},
                              {"cpus", device.cpus}}));
  }
  return json ? printJson(devices) : print(table.text());
}

int initialise(Client& client) {
  const std::string path = client.home().devicesFile();
  if (fileExists(path)) throw Error(fmt::format("{} is there already; edit it, or delete it first", path));
  std::vector<Device> devices;
  for (const auto& status : client.ask<message::DeviceList>(message::ListDevices{}).devices) {
    if (status.online) devices.push_back(status.device);
  }
  // In the file, a mask's numbers count the cards in their order.
  std::stable_sort(devices.begin(), devices.end(),
                   [](const Device& a, const Device& b) { return a.gpuOrdinal < b.gpuOrdinal; });
  makeFolders(client.home().settings);
  writeFile(path, formatDevices(devices));
  return print(path + '\n');
}

int devices(const Arguments& arguments) {
  const std::vector<std::string>& words = arguments.words();
  Client client;
  if (words.empty()) return arguments.has("init") ? initialise(client) : list(client, arguments.has("json"));
  if (!isListed(words[0], "drain resume")) {
    throw Error(fmt::format("devices has no action '{}'{}", printable(words[0], 40),
                            suggestion(words[0], {"drain", "resume"})));
  }
  arguments.expectWords(2, 2);
  tell(client.ask<message::Done>(message::Drain{words[1], words[0] == "drain"}).summary);
  return 0;
}

}  // namespace

Subcommand devicesCommand() {
  return {"devices",
          "[drain NAME | resume NAME]",
          "List the devices, or take one out of use and back.\nOn a drained device running jobs finish and "
          "none start. NAME may be a kind.",
          "evenkeel devices drain k80-0",
          {{"init", nullptr, "write the discovered devices to devices.toml, for editing"}, kJsonOption},
          devices};
}

}  // namespace evenkeel
