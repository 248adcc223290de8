#include "client/session/job_rows.h"

#include <fmt/format.h>

#include <cmath>

#include "base/domain/error.h"
#include "base/domain/quantities.h"
#include "base/domain/shell_words.h"
#include "base/domain/text.h"
#include "base/system/text_file.h"
#include "base/table/table.h"
#include "client/session/console.h"

namespace evenkeel {
namespace {

const std::vector<std::string>& fieldNames() {
  static const std::vector<std::string> kNames =
      split("command name after on cpus gpus memory gpu_memory input output label", ' ');
  return kNames;
}

bool isField(const std::string& name) {
  return std::count(fieldNames().begin(), fieldNames().end(), name) > 0;
}
bool isList(std::string_view field) { return isListed(field, "after on input output"); }

void setList(JobRow& row, std::string_view field, std::vector<std::string> words) {
  if (field == "on") {
    words = split(join(words, ","), ',');
    std::erase(words, "");
  }
  if (std::count(words.begin(), words.end(), "") > 0) throw Error("an item of the list is empty");
  (field == "after"   ? row.after
   : field == "on"    ? row.on
   : field == "input" ? row.inputs
                      : row.outputs) = std::move(words);
}

void setField(JobRow& row, std::string field, std::string_view text) {
  if (text.find('\0') != std::string_view::npos) throw Error("it holds a NUL");
  text = trimmed(text);
  if (isList(field)) return setList(row, field, listWords(text));
  if (isListed(field, "command name label")) {
    if (text.size() > limits::kCommandBytes)
      throw Error(fmt::format("it has {} bytes, and the limit is {}", withThousands(text.size()),
                              withThousands(limits::kCommandBytes)));
    (field == "command" ? row.command : field == "name" ? row.name : row.label) = text;
    return;
  }
  // Tables that have gaps often write whole numbers as 4.0.
  const std::optional<double> number = toNumber(text);
  if (text.empty() || number == 0) return;
  std::replace(field.begin(), field.end(), '_', '-');
  row.amounts.emplace_back(
      field, number && *number == std::floor(*number) ? fmt::format("{:.0f}", *number) : std::string(text));
  parseAmounts({row.amounts.back()});
}

void setField(JobRow& row, const std::string& field, const Json& value) {
  const std::optional<std::vector<Json>> items = value.items();
  if (value.text().starts_with('{') || (items && !isList(field) && !isListed(field, "command label")))
    throw Error("it must be text or a number");
  if (!items) return setField(row, field, std::string_view(value.plainText()));
  std::vector<std::string> words;
  words.reserve(items->size());
  for (const Json& item : *items) words.push_back(shellQuoted(item.plainText()));
  if (!isList(field)) return setField(row, field, std::string_view(join(words, " ")));
  if (join(words, "").find('\0') != std::string::npos) throw Error("it holds a NUL");
  setList(row, field, listWords(join(words, " ")));
}

/// Other columns are the user's own, but one that is nearly ours would silently change the work.
void checkColumns(const Table& table) {
  const auto timed = [](const std::string& column) { return column.starts_with("seconds:"); };
  const bool forSimulate = std::any_of(table.columns().begin(), table.columns().end(), timed);
  std::vector<std::string> unused;
  for (const std::string& column : table.columns()) {
    if (isField(column) || column.empty() || timed(column) || (forSimulate && column == "inputs")) continue;
    if (const auto nearest = nearestName(column, fieldNames()); nearest && !table.find(*nearest))
      throw Error(fmt::format("{} has a column '{}'; did you mean '{}'?", table.name(), printable(column, 60),
                              *nearest));
    unused.push_back(column);
  }
  if (!unused.empty())
    tell(fmt::format("--from makes no use of these columns: {}", printable(join(unused, ", "), 200)));
}

std::vector<JobRow> rowsOfTable(const Table& table) {
  checkColumns(table);
  const std::size_t command = table.require("command");
  std::vector<JobRow> rows(table.size());
  for (std::size_t at = 0; at < rows.size(); ++at) {
    rows[at].place = table.placeOf(at);
    for (std::size_t column = 0; column < table.columns().size(); ++column) {
      const std::string& field = table.columns()[column];
      if (!isField(field)) continue;
      const bool count = isListed(field, "cpus gpus") && table.looksLikeNumber(at, column);
      const std::string text = count ? fmt::format("{}", table.number(at, column).value_or(0))
                                     : std::string(table.word(at, column));
      try {
        setField(rows[at], field, std::string_view(text));
      } catch (const Error& failure) {
        table.fail(at, column, failure.what());
      }
    }
    if (table.word(at, 0).starts_with('#'))
      table.fail(at, 0, "CSV has no comments; remove the row, or its #");
    if (rows[at].command.empty()) table.fail(at, command, "the cell is empty");
    if (isListed(lowerCased(rows[at].command), "command total totals total: sum:"))
      table.fail(at, command, "this looks like a second header or a row of totals, not a job; remove it");
  }
  return rows;
}

}  // namespace

JobRow jobRowOf(std::string_view json, std::string place) {
  JobRow row{std::move(place)};
  for (const auto& [field, value] : Json::membersOf(json)) {
    if (!isField(field))
      throw Error(fmt::format("{}: a job has no field '{}'{}", row.place, printable(field, 60),
                              suggestion(field, fieldNames())));
    try {
      setField(row, field, value);
    } catch (const Error& failure) {
      throw Error(fmt::format("{}, field '{}': {}", row.place, field, failure.what()));
    }
  }
  if (row.command.empty())
    throw Error(row.place + ": it must be one JSON object on one line, with a command");
  return row;
}

std::vector<JobRow> readJobRows(const std::string& path) {
  std::string bytes = readText(path);
  const std::string name = nameOfInput(path);
  const std::string text = withoutByteOrderMark(bytes);
  std::vector<JobRow> rows;
  if (path.ends_with(".jsonl") || trimmed(text).starts_with('{') || trimmed(text).starts_with("[{") ||
      trimmed(text).starts_with("[\n")) {
    const char end = text.find('\n') == std::string::npos ? '\r' : '\n';
    for (std::size_t number = 1; const std::string& line : split(text, end)) {
      if (!trimmed(line).empty()) rows.push_back(jobRowOf(line, fmt::format("{}, row {}", name, number)));
      ++number;
    }
  } else {
    const bool narrow =
        lowerCased(trimmed(std::string_view(text).substr(0, text.find_first_of("\r\n")))) == "command";
    rows = rowsOfTable(Table(std::move(bytes), name, "command", narrow));
  }
  if (rows.empty()) tell(name + " has no row below its header");
  if (rows.size() > limits::kJobsPerBatch)
    throw Error(
        fmt::format("{} has more jobs than the limit of {}", name, withThousands(limits::kJobsPerBatch)));
  return rows;
}

}  // namespace evenkeel
