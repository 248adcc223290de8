#include "extras/kernels/train/dataset.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "base/domain/error.h"
#include "base/domain/hash.h"
#include "base/domain/text.h"
#include "base/table/feature_columns.h"

namespace evenkeel {
namespace {

constexpr std::size_t kLeastRuns = 10;
constexpr std::size_t kMostRuns = 200'000;
constexpr std::size_t kMostColumns = 256;
constexpr std::size_t kMostDevices = 256;

void checkLimit(const Table& table, std::size_t count, std::size_t most, const char* what) {
  if (count > most)
    throw Error(fmt::format("{} has {}, and the limit is {}", table.name(), counted(count, what),
                            withThousands(most)));
}

}  // namespace

Dataset::Dataset(const Table& table) : name(table.name()) {
  const std::size_t device = table.require("device");
  const std::size_t seconds = table.require("seconds");
  checkLimit(table, table.size(), kMostRuns, "run");
  checkLimit(table, table.columns().size(), kMostColumns, "column");
  runs.resize(table.size());
  std::set<std::string> devices;
  for (std::size_t row = 0; row < table.size(); ++row) {
    runs[row].device = trimmed(table.text(row, device));
    if (runs[row].device.empty()) table.fail(row, device, "the cell is empty");
    const double time = table.number(row, seconds).value_or(0);
    if (time == 0) table.fail(row, seconds, "a time must be above zero");
    runs[row].logSeconds = std::log(time);
    devices.insert(runs[row].device);
  }
  checkLimit(table, devices.size(), kMostDevices, "device");
  if (table.size() < kLeastRuns)
    throw Error(
        fmt::format("{} has {}; a model needs at least {}", name, counted(table.size(), "run"), kLeastRuns));
  for (std::size_t column = 0; column < table.columns().size(); ++column) {
    const std::string& heading = table.columns()[column];
    if (heading.empty() || isListed(heading, "device seconds predicted_seconds")) continue;
    columns.push_back({heading, holdsNumbers(table, column)});
    for (std::size_t row = 0; row < table.size(); ++row)
      runs[row].features[heading] = featureAt(table, row, column, columns.back().numeric);
  }
}

Rows Dataset::all() const {
  Rows rows(runs.size());
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

std::string Dataset::programColumn() const {
  std::string best;
  std::size_t most = 4;
  for (const Column& column : columns) {
    std::set<std::string> words;
    for (const Run& run : runs) words.insert(run.features.at(column.name).text);
    if (column.numeric || words.size() <= most || 2 * words.size() > runs.size()) continue;
    most = words.size();
    best = column.name;
  }
  return best;
}

std::vector<Split> foldsOf(const Dataset& data, const Rows& rows, std::size_t count,
                           const std::string& group) {
  const auto groupOf = [&](std::size_t row) {
    const Dataset::Run& run = data.runs[row];
    return mix(group.empty() ? row : keyOf(group == "device" ? run.device : run.features.at(group).asText()),
               count);
  };
  std::map<Key, std::size_t> folds;
  for (const std::size_t row : rows) folds[groupOf(row)];
  if (folds.size() < 2)
    throw Error(
        fmt::format("the column '{}' has too few different values to hold some out", printable(group)));
  std::vector<Split> splits(std::min(count, folds.size()));
  std::size_t next = 0;
  for (auto& [key, fold] : folds) fold = next++ % splits.size();
  for (const std::size_t row : rows) {
    const std::size_t own = folds[groupOf(row)];
    for (std::size_t fold = 0; fold < splits.size(); ++fold)
      (fold == own ? splits[fold].heldOut : splits[fold].training).push_back(row);
  }
  return splits;
}

Sample::Sample(const Dataset& data, const Rows& rows, const Encoder& encoder)
    : numbers(encoder.numbers.size()) {
  for (const std::size_t row : rows) {
    const Dataset::Run& run = data.runs[row];
    points.push_back(encoder.encode(run.features, encoder.findDevice(run.device).value_or(0)));
    targets.push_back(run.logSeconds);
  }
}

}  // namespace evenkeel
