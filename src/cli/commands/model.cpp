#include <fmt/core.h>
#include <unistd.h>

#include <set>

#include "base/domain/text.h"
#include "base/system/subprocess.h"
#include "base/table/feature_columns.h"
#include "cli/subcommands.h"
#include "client/grammar/extra_commands.h"
#include "client/session/client.h"
#include "client/session/console.h"
#include "record/codec/model_file.h"

namespace evenkeel {
namespace {

/// The table's columns that the model reads, and whether each is a number.
std::map<std::size_t, bool> columnsFor(const Encoder& encoder, const Table& table) {
  std::map<std::size_t, bool> columns;
  std::vector<std::string> missing;
  const auto look = [&](const std::string& name, bool numeric) {
    if (const auto column = table.find(name)) {
      columns[*column] = numeric;
    } else {
      missing.push_back(name);
    }
  };
  for (const Encoder::Number& number : encoder.numbers) look(number.name, true);
  for (const Encoder::Text& text : encoder.texts) look(text.name, false);
  const std::string names = printable(join(missing, ", "), 400);
  if (columns.empty() && !missing.empty())
    throw Error(fmt::format("{} has none of the model's features: {}", table.name(), names));
  if (!missing.empty())
    tell(fmt::format("{} lacks these features, so typical values are assumed: {}", table.name(), names));
  return columns;
}

/// A number in the plain form, whatever the table's own.
std::string plainCell(const Table& table, std::size_t row, std::size_t column) {
  const std::string_view cell = table.text(row, column);
  if (!table.looksLikeNumber(row, column)) return csvCell(cell);
  return cell.find(',') == std::string_view::npos
             ? std::string(trimmed(cell))
             : fmt::format("{}", table.signedNumber(row, column).value_or(0));
}

/// A misspelt word would otherwise pass for a new program.
void noteNewWords(const Encoder& encoder, const Table& table) {
  for (const Encoder::Text& text : encoder.texts) {
    const auto column = table.find(text.name);
    if (!column) continue;
    const std::set<std::string> known(text.words.begin(), text.words.end());
    std::set<std::string> unseen;
    for (std::size_t row = 0; row < table.size(); ++row) {
      const std::string word = featureAt(table, row, *column, false).asText();
      if (!word.empty() && !known.contains(word)) unseen.insert(word);
    }
    if (!unseen.empty())
      tell(fmt::format("the model has no runs with these values of '{}': {}", printable(text.name, 60),
                       printable(join({unseen.begin(), unseen.end()}, ", "), 300)));
  }
}

int predictRows(const Arguments& arguments) {
  arguments.expectWords(3, 3);
  const TimeModel model =
      decodeModel(readFile(arguments.words()[1], kLargestModelFile), printable(arguments.words()[1]));
  const Table table = Table::read(arguments.words()[2], "device");
  const std::map<std::size_t, bool> columns = columnsFor(model.encoder, table);
  noteNewWords(model.encoder, table);
  std::string text;
  const auto addLine = [&](const auto& cellOf, const std::string& last) {
    for (std::size_t column = 0; column < table.columns().size(); ++column) {
      if (table.columns()[column] != "predicted_seconds") text += cellOf(column) + ",";
    }
    text += last + '\n';
  };
  addLine([&](std::size_t column) { return csvCell(table.heading(column)); }, "predicted_seconds");
  Json list = Json::array();
  std::set<std::string> strangers;
  for (std::size_t row = 0; row < table.size(); ++row) {
    Features features;
    for (const auto& [column, numeric] : columns)
      features[table.columns()[column]] = featureAt(table, row, column, numeric);
    const std::string device(trimmed(table.text(row, table.require("device"))));
    if (!model.encoder.findDevice(device) && strangers.insert(device).second)
      tell(fmt::format("the model has no device '{}', so that gets the mean of its others",
                       printable(device, 60)));
    const double seconds = model.predict(features, device).count();
    list.add(Json::object({{"device", device}, {"predicted_seconds", seconds}}));
    addLine([&](std::size_t column) { return plainCell(table, row, column); },
            fmt::format("{:.6g}", seconds));
  }
  return arguments.has("json") ? printJson(list) : print(text);
}

int use(const Arguments& arguments) {
  arguments.expectWords(2, 2);
  Client client;
  const std::string& path = arguments.words()[1];
  if (path == "none") {
    ::unlink(client.home().model().c_str());
    client.ask<message::Done>(message::ReloadModel{});
    return 0;
  }
  const std::string bytes = readFile(path, kLargestModelFile);
  const TimeModel model = decodeModel(bytes, printable(path));
  std::set<std::string> unknown;
  for (const auto& status : client.ask<message::DeviceList>(message::ListDevices{}).devices) {
    if (!model.encoder.findDevice(status.device.kind)) unknown.insert(status.device.kind);
  }
  writeFile(client.home().model(), bytes);
  const std::string fault = client.ask<message::Done>(message::ReloadModel{}).summary;
  if (!fault.empty()) throw Error(fault);
  tell(fmt::format("jobs with --kernel or --features now start from this model: {}",
                   printable(model.description)));
  if (!unknown.empty())
    tell("it has no runs on these kinds, which get the mean of its devices: " +
         printable(join({unknown.begin(), unknown.end()}, ", "), 300));
  return 0;
}

int model(const Arguments& arguments) {
  const std::string action = arguments.action("evaluate train predict use");
  if (action == "predict") return predictRows(arguments);
  if (action == "use") return use(arguments);
  becomeHelper("evenkeel-train", "evenkeel-kernels", arguments.asTyped());
}

}  // namespace

Subcommand modelCommand() { return modelSubcommand(model); }

}  // namespace evenkeel
