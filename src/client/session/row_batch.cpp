#include "client/session/row_batch.h"

#include <fmt/format.h>

#include "base/domain/text.h"
#include "base/table/row_names.h"
#include "client/session/job_surroundings.h"

namespace evenkeel {
namespace {

void refuseListOptions(const Arguments& arguments) {
  if (!arguments.words().empty())
    throw Error(fmt::format("--from takes the commands from its rows, so '{}' is one word too many",
                            printable(arguments.words()[0], 60)));
  if (arguments.values("from").size() > 1) throw Error("--from can be given only once");
  for (const std::string& name : split("table arg-file once pipe pipe-part round-robin cat fifo variant "
                                       "results files shuf kernel features tagstring resume resume-failed",
                                       ' ')) {
    if (arguments.typed(name))
      throw Error(fmt::format("--from does not go with --{}{}", name,
                              name.starts_with("resume") ? "; use --update" : ""));
  }
}

/// Makes the amounts that any row states each job's own. Returns what the rows that state none then take.
Amounts leaveToRows(Needs& needs, const std::vector<JobRow>& rows) {
  Amounts usual;
  for (const JobRow& row : rows) {
    for (const auto& [name, value] : row.amounts) {
      if (name == "cpus" && !std::exchange(needs.perJob.cpus, true))
        usual.cpus = std::exchange(needs.cpus, {});
      if (name == "gpus" && !std::exchange(needs.perJob.gpus, true))
        usual.gpus = std::exchange(needs.gpus, 1);
      if (name == "memory" && !std::exchange(needs.perJob.memory, true))
        usual.memory = std::exchange(needs.memory, {});
      if (name == "gpu-memory" && !std::exchange(needs.perJob.gpuMemory, true))
        usual.gpuMemory = std::exchange(needs.gpuMemory, {});
    }
  }
  return usual;
}

OwnNeeds ownNeedsOf(const JobRow& row, const Amounts& usual) {
  OwnNeeds own{.amounts = parseAmounts(row.amounts), .line = row.label.empty() ? "" : row.command};
  Amounts& amounts = own.amounts;
  if (amounts.cpus.empty()) amounts.cpus = usual.cpus;
  if (!amounts.gpus) amounts.gpus = usual.gpus;
  if (!amounts.memory) amounts.memory = usual.memory;
  if (!amounts.gpuMemory) amounts.gpuMemory = usual.gpuMemory;
  return own;
}

/// It would read an old file, or none.
void refuseInputsOfLaterRows(const std::vector<JobRow>& rows, const std::string& folder) {
  std::unordered_map<std::string, const JobRow*> readers;
  for (const JobRow& row : rows) {
    for (const std::string& output : row.outputs) {
      const auto reader = readers.find(fullPath(folder, output));
      if (reader != readers.end() && reader->second != nullptr)
        throw Error(fmt::format("{}: its input {} is made by a later row ({}); move that one up",
                                reader->second->place, printable(output, 200), row.place));
      readers[fullPath(folder, output)] = nullptr;
    }
    for (const std::string& input : row.inputs) readers.try_emplace(fullPath(folder, input), &row);
  }
}

/// Jobs that may use the same devices share a part.
std::uint32_t partFor(const JobRow& row, const JobSpec& job, Needs needs, std::vector<Needs>& parts) {
  constexpr std::size_t kMostParts = 256;
  const auto wantsGpu = [](const auto& amount) { return amount.first.starts_with("gpu"); };
  if (!row.on.empty()) needs.on = row.on;
  if (needs.on.empty() && std::any_of(row.amounts.begin(), row.amounts.end(), wantsGpu)) needs.on = {"gpu"};
  needs.staged = job.staged != nullptr;
  const auto part = static_cast<std::size_t>(std::find(parts.begin(), parts.end(), needs) - parts.begin());
  if (part == kMostParts)
    throw Error(
        fmt::format("the rows have more different lists under 'on' than the limit of {}", kMostParts));
  if (part == parts.size()) parts.push_back(std::move(needs));
  return static_cast<std::uint32_t>(part);
}

}  // namespace

void addRows(NewBatch& batch, const std::vector<JobRow>& rows, const Arguments& arguments,
             std::uint32_t known, bool takesIds) {
  refuseListOptions(arguments);
  refuseInputsOfLaterRows(rows, batch.spec.launch.folder);
  std::vector<std::string> given;
  given.reserve(rows.size());
  for (const JobRow& row : rows) given.push_back(row.name);
  const RowNames names(std::move(given));
  Linker linker(arguments, batch, known, true);
  const Amounts usual = leaveToRows(batch.spec.needs, rows);
  const std::string folder = workingFolder(arguments).value_or("");
  std::vector<Needs> parts;
  for (const JobRow& row : rows) {
    const std::size_t at = batch.jobs.size();
    JobSpec& job = batch.jobs.emplace_back(JobSpec{.command = {row.label.empty() ? row.command : row.label},
                                                   .tag = batch.spec.tagged ? row.name : "",
                                                   .sequence = static_cast<std::uint32_t>(known + at + 1)});
    try {
      names.requireUnique(at);
      OwnNeeds own = ownNeedsOf(row, usual);
      own.folder = folder;
      if (batch.spec.needs.perJob.anyRoom() || !(own.line + folder).empty())
        job.own = std::make_shared<OwnNeeds>(std::move(own));
      Linker::Wishes wishes{row.name, {}, arguments.values("input"), arguments.values("output")};
      wishes.inputs.insert(wishes.inputs.end(), row.inputs.begin(), row.inputs.end());
      wishes.outputs.insert(wishes.outputs.end(), row.outputs.begin(), row.outputs.end());
      for (const std::string& name : row.after)
        wishes.after.push_back({takesIds && !names.has(name) && !isBatchName(name)
                                    ? parseTarget(name)
                                    : JobId{{}, names.before(at, name) + 1}});
      linker.link(job, std::move(wishes));
      job.part = partFor(row, job, batch.spec.needs, parts);
    } catch (const Error& failure) {
      throw Error(fmt::format("{}: {}", row.place, failure.what()));
    }
  }
  linker.finish(batch);
  if (parts.empty()) return;
  batch.spec.needs = parts[0];
  batch.otherNeeds.assign(parts.begin() + 1, parts.end());
}

}  // namespace evenkeel
