#include "base/domain/heterogeneity.h"

#include <fmt/core.h>

#include "analysis/report/text_table.h"
#include "base/domain/quantities.h"
#include "base/domain/text.h"
#include "base/table/table.h"
#include "cli/subcommands.h"
#include "client/session/client.h"
#include "client/session/console.h"

namespace evenkeel {
namespace {

/// Each measure's name, and its speed or size on the machines that have one.
using Measures = std::vector<std::pair<std::string, std::vector<double>>>;

Measures fromTable(const Table& table) {
  if (table.columns().size() > 1 && std::all_of(table.columns().begin() + 1, table.columns().end(), toNumber))
    throw Error(table.name() + " starts with numbers; its first row must name the columns");
  if (table.size() > 1 && isListed(lowerCased(trimmed(table.text(table.size() - 1, 0))),
                                   "total totals sum total: sum: mean average"))
    table.fail(table.size() - 1, 0, "this looks like a row of totals, not a machine; remove it");
  Measures measures;
  for (std::size_t column = 1; column < table.columns().size(); ++column) {
    const std::string& name = table.columns()[column];
    const bool time = name.substr(0, name.find_last_not_of(")] ") + 1).ends_with("seconds");
    std::vector<double> values;
    for (std::size_t row = 0; row < table.size(); ++row) {
      const auto value = table.number(row, column);
      if (time && value && !std::isfinite(1 / *value)) table.fail(row, column, "a time must be above zero");
      if (value) values.push_back(time ? 1 / *value : *value);
    }
    if (!values.empty()) measures.emplace_back(table.heading(column), std::move(values));
  }
  if (measures.empty()) throw Error(table.name() + " has no numbers");
  return measures;
}

Measures fromDevices() {
  Measures measures;
  for (const char* name : {"speed_now", "floating_point", "integer", "memory_bandwidth", "cache_bandwidth",
                           "memory", "ghz", "slots", "network"})
    measures.push_back({name, {}});
  for (const auto& status : Client().ask<message::DeviceList>(message::ListDevices{}).devices) {
    const Speeds speeds = status.speeds.value_or(Speeds{});
    const Device& device = status.device;
    std::size_t at = 0;
    for (const double value :
         {speeds.overall() / status.delay, speeds.floatOperations, speeds.integerOperations,
          speeds.memoryBytes, speeds.cacheBytes, static_cast<double>(device.memory.value), device.ghz,
          static_cast<double>(device.slots), status.bytesPerSecond.value_or(0)}) {
      if (status.online && value > 0) measures[at].second.push_back(value);
      ++at;
    }
  }
  if (measures[0].second.empty()) tell("no speeds are known yet; 'evenkeel devices probe' measures them");
  std::erase_if(measures, [](const auto& measure) { return measure.second.empty(); });
  return measures;
}

int heterogeneity(const Arguments& arguments) {
  arguments.expectWords(0, 1);
  TextTable table({"MEASURE", ">MACHINES", ">HL", ">H1", ">H2", ">H3", ">H4"});
  Json json;
  for (const auto& [name, values] :
       arguments.words().empty() ? fromDevices() : fromTable(Table::read(arguments.words()[0], ""))) {
    const Heterogeneity h = heterogeneityOf(values);
    std::vector<std::string> cells{name, std::to_string(values.size())};
    for (const double figure : {h.level, h.h1, h.h2, h.h3, h.h4})
      cells.push_back(fmt::format("{:.4f}", figure));
    table.add(cells);
    json.set(name, Json::object({{"hl", h.level},
                                 {"h1", h.h1},
                                 {"h2", h.h2},
                                 {"h3", h.h3},
                                 {"h4", h.h4},
                                 {"machines", values.size()}}));
  }
  return arguments.has("json") ? printJson(json) : print(table.text());
}

}  // namespace

Subcommand heterogeneityCommand() {
  return {"heterogeneity",
          "[TABLE.csv]",
          "Show how unequal your devices, or the machines of a table, are.\n"
          "The table has a machine's name and then a column for each measure. A column whose name ends in\n"
          "'seconds' is a time; any other is a speed or a size. HL is 0 for equal machines.",
          "evenkeel heterogeneity machines.csv --json",
          {kJsonOption},
          heterogeneity};
}

}  // namespace evenkeel
