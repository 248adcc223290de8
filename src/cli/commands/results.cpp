#include <fmt/format.h>

#include <cmath>
#include <map>
#include <set>

#include "base/domain/quantities.h"
#include "base/domain/text.h"
#include "base/table/table.h"
#include "cli/subcommands.h"
#include "client/session/client.h"
#include "client/session/console.h"
#include "record/store/attempt_output.h"

namespace evenkeel {

namespace {

constexpr Bytes kLongestLine{1 << 20};
constexpr std::size_t kMostFields = 1000;

using Cells = std::vector<std::pair<std::string, Json>>;

/// The members of the last line that the job printed, if that is a JSON object.
Cells fieldsOf(Client& client, const JobRecord& job) {
  if (!job.exitStatus() || job.attempts.empty()) return {};
  AttemptOutput output(client.records(), client.home(), job.attempts.back(), Stream::Out);
  const Bytes size = output.size();
  const Bytes start = size - std::min(size, kLongestLine);
  std::string tail;
  for (std::string more; !(more = output.read(start + Bytes{tail.size()}, kLongestLine)).empty();)
    tail += more;
  const std::string_view text = trimmed(tail);
  return Json::membersOf(text.substr(text.find_last_of("\n\r") + 1));
}

/// A negative number is no formula, and is of more use as a number.
std::string cellOf(const std::string& text) {
  return text.starts_with('-') && toNumber(text) && trimmed(text) == text ? text : csvCell(text);
}

class ResultsTable {
 public:
  ResultsTable(Client& client, BatchId batch) : client_(client), batch_(client.records().batch(batch)) {
    std::size_t arguments = 0;
    std::vector<std::string> fields;
    client.records().forEachJob(batch, [&](const JobRecord& job) {
      arguments = std::max(arguments, job.spec.argumentList().size());
      for (const auto& [name, value] : fieldsOf(client, job)) {
        if (fields.size() < kMostFields && columnsOfFields_.try_emplace(name).second) fields.push_back(name);
      }
    });
    const std::vector<std::string>& names = batch_.spec.argumentNames;
    taken_ = {"job", "state", "exit_code", "device", "seconds"};
    columns_ = {"job"};
    for (std::size_t at = 0; at < arguments; ++at)
      addColumn(at < names.size() && !names[at].empty() ? names[at] : fmt::format("arg{}", at + 1), "arg_");
    firstFixed_ = columns_.size();
    columns_.insert(columns_.end(), {"state", "exit_code", "device", "seconds"});
    for (const std::string& name : fields) columnsOfFields_[name] = addColumn(name, "output_");
    if (fields.size() == kMostFields)
      tell(fmt::format("only the first {} fields are listed", withThousands(kMostFields)));
  }

  /// A few jobs at a time, so that memory does not grow with the batch.
  void print(bool json) {
    std::string text = json ? "[" : csvLine({columns_.begin(), columns_.end()});
    client_.records().forEachJob(batch_.id, [&](const JobRecord& job) {
      const std::vector<Json> row = rowOf(job);
      text += !json ? csvLine(row) : (job.id.number == 1 ? "" : ",") + objectOf(row).text();
      if (text.size() > (64 << 10)) evenkeel::print(std::exchange(text, {}));
    });
    evenkeel::print(json ? text + "]\n" : text);
  }

 private:
  std::size_t addColumn(std::string name, const char* prefix) {
    while (!taken_.insert(name).second) name.insert(0, prefix);
    columns_.push_back(std::move(name));
    return columns_.size() - 1;
  }

  std::vector<Json> rowOf(const JobRecord& job) {
    std::vector<Json> row(columns_.size());
    row[0] = toString(job.id);
    const std::vector<std::string> arguments = job.spec.argumentList();
    // Jobs may have been added since the columns were chosen.
    for (std::size_t at = 0; at < std::min(arguments.size(), firstFixed_ - 1); ++at)
      row[1 + at] = arguments[at];
    row[firstFixed_] = stateName(job.state);
    row[firstFixed_ + 1] = job.exitStatus();
    if (!job.attempts.empty() && job.state != JobState::Queued) {
      const AttemptRecord& last = job.attempts.back();
      Seconds seconds = last.elapsed;
      for (const AttemptRecord& earlier : job.attempts)
        seconds += std::count(last.follows.begin(), last.follows.end(), earlier.id) * earlier.elapsed;
      row[firstFixed_ + 2] = join(last.devices, ",");
      row[firstFixed_ + 3] = std::round(seconds.count() * 1000) / 1000;
    }
    for (const auto& [name, value] : fieldsOf(client_, job)) {
      if (const auto column = columnsOfFields_.find(name); column != columnsOfFields_.end())
        row[column->second] = value;
    }
    return row;
  }

  static std::string csvLine(const std::vector<Json>& row) {
    std::vector<std::string> cells;
    cells.reserve(row.size());
    for (const Json& value : row) cells.push_back(cellOf(value.plainText()));
    return join(cells, ",") + '\n';
  }

  [[nodiscard]] Json objectOf(const std::vector<Json>& row) const {
    Json object;
    for (std::size_t column = 0; column < row.size(); ++column) object.set(columns_[column], row[column]);
    return object;
  }

  Client& client_;
  BatchRecord batch_;
  std::vector<std::string> columns_;
  std::set<std::string> taken_;
  std::size_t firstFixed_ = 0;
  std::map<std::string, std::size_t> columnsOfFields_;
};

int results(const Arguments& arguments) {
  arguments.expectWords(1, 1);
  Client client;
  ResultsTable(client, client.batch(arguments.words()[0])).print(arguments.has("json"));
  return 0;
}

}  // namespace

Subcommand resultsCommand() {
  return {"results",
          "BATCH",
          "Print a batch as a CSV table, a job a row.\n"
          "It has each job's arguments, state, exit code, device and seconds. If the last line that a job\n"
          "printed is a JSON object, its fields are further columns.",
          "evenkeel results 3 > sweep.csv",
          {kJsonOption},
          results};
}

}  // namespace evenkeel
