#include "joblist/history_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "domain/features.h"
#include "domain/quantities.h"
#include "domain/shell_words.h"
#include "domain/text.h"
#include "system/files.h"
#include "table/table.h"

namespace evenkeel {
namespace {

std::vector<InputFile> parseInputs(const Table& table, std::size_t row, std::size_t column) {
  std::vector<InputFile> inputs;
  for (const std::string& word : commandWords(table.text(row, column))) {
    const std::size_t colon = word.find(':');
    const auto size = toNumber(word.substr(0, colon));
    if (colon == std::string::npos || !size || *size < 0 || *size > 1e18)
      table.fail(row, column, "each input must be written BYTES:PATH");
    inputs.push_back({word.substr(colon + 1), {static_cast<std::uint64_t>(*size)}});
  }
  return inputs;
}

std::string parseFeatures(const Table& table, std::size_t row, std::size_t column) {
  Features features;
  for (const std::string& word : commandWords(table.text(row, column), kAnySize)) {
    const std::size_t equals = word.find('=');
    if (equals == std::string::npos) table.fail(row, column, "each feature must be written NAME=VALUE");
    features[word.substr(0, equals)].text = word.substr(equals + 1);
  }
  return packFeatures(features);
}

std::optional<CpuShares> parseShares(const Table& table, std::size_t row) {
  const auto share = [&](const char* name) {
    const auto column = table.find(name);
    const auto value = column ? table.number(row, *column) : std::nullopt;
    if (value > 1) table.fail(row, *column, "it must be from 0 to 1");
    return value;
  };
  const auto user = share("user_share");
  return user ? std::optional(CpuShares{*user, share("system_share").value_or(0)}) : std::nullopt;
}

}  // namespace

std::string historyRow(const Lesson& lesson) {
  std::vector<std::string> inputs;
  for (const InputFile& input : lesson.command.inputs)
    inputs.push_back(fmt::format("{}:{}", input.size.value, shellQuoted(input.path)));
  std::vector<std::string> features;
  for (const auto& [name, value] : unpackFeatures(lesson.command.features))
    features.push_back(fmt::format("{}={}", shellQuoted(name), shellQuoted(value.asText())));
  return fmt::format(
      "{},{},{:.6f},{},{},{},{},{},{}\n", csvCell(displayCommand(lesson.command.text)), csvCell(lesson.kind),
      lesson.elapsed.count(), lesson.lowerBound ? "stopped" : "finished", lesson.width,
      csvCell(join(inputs, " ")), lesson.power.value > 0 ? fmt::format("{:.2f}", lesson.power.value) : "",
      lesson.shares ? fmt::format("{:.4f},{:.4f}", std::max(lesson.shares->user, 0.0), lesson.shares->system)
                    : ",",
      csvCell(join(features, " ")));
}

std::vector<Lesson> parseHistory(std::string text, const std::string& name) {
  const Table table(std::move(text), printable(name), "command");
  const std::size_t command = table.require("command");
  const std::size_t kind = table.require("kind");
  const std::size_t seconds = table.require("seconds");
  std::vector<Lesson> lessons;
  for (std::size_t row = 0; row < table.size(); ++row) {
    for (const std::size_t column : {command, kind, seconds}) {
      if (trimmed(table.text(row, column)).empty()) table.fail(row, column, "the cell is empty");
    }
    Lesson& lesson = lessons.emplace_back(Lesson{.command = {std::string(table.text(row, command))},
                                                 .kind = std::string(trimmed(table.text(row, kind))),
                                                 .elapsed = Seconds{table.number(row, seconds).value_or(0)}});
    if (const auto column = table.find("ended")) {
      const std::string ended = lowerCased(trimmed(table.text(row, *column)));
      if (!ended.empty() && !isListed(ended, "finished stopped"))
        table.fail(row, *column, "it must be finished or stopped");
      lesson.lowerBound = ended == "stopped";
    }
    if (const auto column = table.find("width")) {
      const double width = table.number(row, *column).value_or(1);
      if (width < 1 || width > 1e8 || width != std::floor(width))
        table.fail(row, *column, "it must be a whole number, 1 or above");
      lesson.width = static_cast<int>(width);
    }
    if (const auto column = table.find("watts")) lesson.power = {table.number(row, *column).value_or(0)};
    if (const auto column = table.find("inputs")) lesson.command.inputs = parseInputs(table, row, *column);
    if (const auto column = table.find("features"))
      lesson.command.features = parseFeatures(table, row, *column);
    lesson.shares = parseShares(table, row);
  }
  return lessons;
}

}  // namespace evenkeel
