#include "client/grammar/sample_sheet.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/domain/error.h"
#include "base/domain/text.h"
#include "base/pattern/pattern.h"
#include "base/system/text_file.h"
#include "base/table/table.h"

namespace evenkeel {
namespace {

using Warn = std::function<void(std::string_view)>;

bool hasHeaderWith(const Error& failure) {
  return std::string_view(failure.what()).find("cannot find a header row") == std::string_view::npos;
}

/// A lone cell is more likely a title than a header, so it is tried last.
Table tableWithAny(const std::string& path, const std::vector<std::string>& wanted) {
  const std::string text = readText(path);
  for (const bool narrow : {false, true}) {
    for (const std::string& key : wanted) {
      try {
        return {text, nameOfInput(path), lowerCased(key), narrow};
      } catch (const Error& failure) {
        if (hasHeaderWith(failure)) throw;
      }
    }
  }
  try {
    return {text, nameOfInput(path), ""};
  } catch (const Error&) {
    if (wanted.empty()) throw;
  }
  // For the message, which names the nearest cell.
  return {text, nameOfInput(path), lowerCased(wanted[0])};
}

/// The first row of a column of numbers whose decimal mark seems to be a comma.
std::optional<std::size_t> firstDecimalComma(const Table& table, std::size_t column) {
  static const Pattern kNumber(R"(^(?:[-+]?\d+(?:,\d+)?(?:[eE][-+]?\d+)?)?$)");
  std::optional<std::size_t> first;
  for (std::size_t row = 0; row < table.size(); ++row) {
    if (kNumber.find(table.word(row, column)).empty()) return std::nullopt;
    if (!first && table.word(row, column).find(',') != std::string_view::npos) first = row;
  }
  return first;
}

/// Returns whether its commas are to become points.
bool checkColumn(const Table& table, std::size_t column, const Warn& warn) {
  bool toldOfGap = false;
  for (std::size_t row = 0; row < table.size(); ++row) {
    const std::string_view cell = table.word(row, column);
    if (!isUtf8(cell))
      table.fail(row, column,
                 fmt::format("'{}' is not UTF-8; save the sheet as CSV in UTF-8", printable(cell, 40)));
    if (cell.empty() && !std::exchange(toldOfGap, true))
      warn(table.placeOf(row, column) + " is empty, and makes a job all the same");
  }
  const auto row = firstDecimalComma(table, column);
  if (!row) return false;
  const bool decimal = table.separator() == ';';
  warn(fmt::format("{}: '{}' is {}", table.placeOf(*row, column), table.word(*row, column),
                   decimal ? "taken for a decimal number, and jobs get a point in place of its comma"
                           : "passed on as it is; if it is a decimal number, write it with a point"));
  return decimal;
}

/// Sheets that were put end to end, or a title that looked like the header.
void refuseSecondHeader(const Table& table, const std::vector<std::size_t>& used) {
  const auto repeats = [&](std::size_t row, std::size_t column) {
    return lowerCased(table.word(row, column)) == table.columns()[column];
  };
  for (std::size_t row = 0; row < table.size() && !used.empty(); ++row) {
    if (std::all_of(used.begin(), used.end(), [&](std::size_t column) { return repeats(row, column); }))
      table.fail(row, used[0], "it looks like a second header; remove it, or what is above it");
  }
}

}  // namespace

SampleSheet readSampleSheet(const std::string& path, const std::vector<std::string>& names,
                            const Warn& warn) {
  // With --plus, a name may go on with an edit.
  std::vector<std::string> wanted = names;
  for (const std::string& name : names) wanted.push_back(name.substr(0, name.find_first_of("./%#^+")));
  const Table table = tableWithAny(path, wanted);
  SampleSheet sheet;
  std::vector<std::size_t> used;
  for (std::size_t column = 0; column < table.columns().size(); ++column) {
    sheet.names.push_back(table.heading(column));
    const auto isIt = [&](const std::string& name) { return lowerCased(name) == table.columns()[column]; };
    if (wanted.empty() || std::any_of(wanted.begin(), wanted.end(), isIt)) used.push_back(column);
  }
  if (wanted.empty())
    warn(fmt::format("the command names no column of {}, whose header is taken to be: {}", table.name(),
                     printable(join(sheet.names, ", "), 200)));
  if (table.size() == 0) warn(table.name() + " has no row below its header");
  refuseSecondHeader(table, used);
  std::vector<bool> decimal(sheet.names.size());
  for (const std::size_t column : used) decimal[column] = checkColumn(table, column, warn);

  std::vector<std::string> cells(sheet.names.size());
  bool toldOfLines = false;
  for (std::size_t row = 0; row < table.size(); ++row) {
    for (std::size_t column = 0; column < cells.size(); ++column) {
      std::string& cell = cells[column] = table.word(row, column);
      if (cell.find('\n') != std::string::npos && !std::exchange(toldOfLines, true))
        warn(table.placeOf(row, column) + " spans several lines; if those are rows, a quote is astray");
      if (!decimal[column]) continue;
      // It refuses a comma that may mark thousands.
      static_cast<void>(table.signedNumber(row, column));
      std::replace(cell.begin(), cell.end(), ',', '.');
    }
    sheet.rows.push_back(join(cells, std::string_view("\0", 1)));
  }
  return sheet;
}

std::string unknownColumn(const std::string& name, const std::vector<std::string>& columns) {
  const auto nearest = nearestName(name, columns);
  return fmt::format("{{{}}} is no column{}. The columns are: {}", printable(name, 60),
                     nearest ? fmt::format("; the nearest is {{{}}}", printable(*nearest, 60)) : "",
                     printable(join(columns, ", "), 300));
}

}  // namespace evenkeel
