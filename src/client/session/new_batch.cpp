#include "client/session/new_batch.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <span>

#include "base/domain/quantities.h"
#include "base/domain/text.h"
#include "base/system/text_file.h"
#include "client/grammar/job_list.h"
#include "client/inspect/command_inspector.h"
#include "client/session/batch_options.h"
#include "client/session/console.h"
#include "client/session/follower.h"
#include "client/session/job_features.h"
#include "client/session/job_output.h"
#include "client/session/likely_mistakes.h"
#include "client/session/movable_jobs.h"
#include "protocol/cluster/settings.h"
#include "protocol/cluster/staged_paths.h"
#include "record/tables/joblog.h"

namespace evenkeel {
namespace {

JobListOptions readListOptions(const Arguments& arguments, Needs& needs) {
  if (arguments.value("header").value_or(":") != ":")
    throw Error("GNU parallel's --header is supported only as '--header :'");
  JobListOptions options{.input = {arguments.values("arg-file"), arguments.has("null"),
                                   arguments.value("colsep"), arguments.has("header")},
                         .quoteWords = arguments.has("quote"),
                         .tagged = arguments.has("tag")};
  if (const auto count = arguments.value("max-replace-args"))
    options.recordsPerJob = parseInteger(*count, "-N", 0, 100'000);
  for (const std::string& variant : arguments.values("variant")) {
    const std::size_t equals = variant.find('=');
    if (equals == 0 || equals == std::string::npos || trimmed(variant.substr(equals + 1)).empty()) {
      throw Error(fmt::format("--variant must be TYPE_OR_KIND=COMMAND, not '{}'", printable(variant, 60)));
    }
    const std::string selector = variant.substr(0, equals);
    if (std::count(needs.variants.begin(), needs.variants.end(), selector) > 0)
      throw Error(fmt::format("--variant {} is given twice", printable(selector, 60)));
    needs.variants.push_back(selector);
    options.variants.push_back(variant.substr(equals + 1));
  }
  return options;
}

/// Checks and measures each job's --input and --output.
class Stager {
 public:
  /// Inputs that an earlier batch is yet to make may be missing.
  Stager(const Arguments& arguments, bool mayBeMissing)
      : inputs_(arguments.values("input")),
        outputs_(arguments.values("output")),
        mayBeMissing_(mayBeMissing) {}

  [[nodiscard]] std::vector<std::string> patterns() const {
    std::vector<std::string> all = inputs_;
    all.insert(all.end(), outputs_.begin(), outputs_.end());
    return all;
  }

  std::shared_ptr<const StagedFiles> filesFor(const std::vector<std::string>& paths,
                                              std::set<std::string>& folders) {
    auto files = std::make_shared<StagedFiles>();
    for (const std::string& given : std::span(paths).first(inputs_.size())) {
      const std::string path = innerPath(given, "--input");
      const auto [size, fresh] = sizes_.try_emplace(path);
      if (fresh && (!mayBeMissing_ || fileExists(path))) {
        for (const InputFile& file : filesOf(".", path)) size->second += file.size;
      }
      files->inputs.push_back({path, size->second});
    }
    for (const std::string& given : std::span(paths).subspan(inputs_.size(), outputs_.size())) {
      files->outputs.push_back(innerPath(given, "--output"));
      if (given.ends_with('/')) folders.insert(files->outputs.back());
    }
    return files;
  }

 private:
  std::vector<std::string> inputs_;
  std::vector<std::string> outputs_;
  bool mayBeMissing_;

  std::map<std::string, Bytes> sizes_;
};

void applyJoblog(const Arguments& arguments, NewBatch& batch) {
  const bool resumes = arguments.has("resume") || arguments.has("resume-failed");
  std::string path = arguments.value("joblog").value_or("");
  batch.appendsToJoblog = resumes || path.starts_with('+');
  if (path.starts_with('+')) path.erase(0, 1);
  struct stat status {};
  const bool exists = ::stat(path.c_str(), &status) == 0;
  if (exists && S_ISDIR(status.st_mode)) throw Error(fmt::format("--joblog {} is a folder", printable(path)));
  if (path == "-" || (exists && !S_ISREG(status.st_mode)) || path.starts_with("/dev/std") ||
      path.starts_with("/dev/fd/")) {
    batch.streamedJoblog = path;
  } else if (!path.empty()) {
    batch.spec.joblog = absolutePath(path);
  }
  if (resumes && batch.spec.joblog.empty()) throw Error("--resume and --resume-failed need --joblog FILE");
  if (!resumes || !exists) return;
  // A coordinator that was killed may have recorded results that it had yet to write there.
  if (Client client; fileExists(client.home().database()) && !arguments.has("dry-run"))
    client.ask<message::Done>(message::SettleJoblog{batch.spec.joblog});
  dropFinished(batch.jobs, parseJoblog(readText(path), path), arguments.has("resume-failed"));
}

/// The coordinator takes an output for a folder only if it is one. Returns the new ones, inner first.
auto makeOutputFolders(const NewBatch& batch) {
  std::set<std::string, std::greater<>> made;
  for (const std::string& folder : batch.outputFolders) {
    for (std::filesystem::path path = folder; !path.empty() && !fileExists(path); path = path.parent_path())
      made.insert(path);
    makeParentFolders(folder + '/');
  }
  return made;
}

void inspect(NewBatch& batch) {
  std::vector<JobSpec*> jobs;
  jobs.reserve(batch.jobs.size());
  for (JobSpec& job : batch.jobs) jobs.push_back(&job);
  const Inspection inspection = inspectJobs(jobs, batch.spec.launch);
  batch.spec.clues = inspection.sharedClues();
  if (inspection.cutShort) tell(kInspectionCutShort);
}

void sendJobs(CommandChannel& channel, const std::vector<JobSpec>& jobs) {
  constexpr std::size_t kBytesPerMessage = 256 << 10;
  constexpr std::size_t kBytesPerDetail = 32;
  message::Jobs part;
  std::size_t bytes = 0;
  for (const JobSpec& job : jobs) {
    part.jobs.push_back(job);
    bytes += 32 + (job.command.text.size() + job.command.features.size() +
                   kBytesPerDetail * (job.command.inputs.size() + job.command.clues.size())) *
                      (1 + job.variants.size());
    if (bytes < kBytesPerMessage && &job != &jobs.back()) continue;
    if (!channel.send(std::exchange(part, {}))) return;
    bytes = 0;
  }
}

}  // namespace

NewBatch readBatch(const Arguments& arguments) {
  NewBatch batch{.spec = readSpec(arguments)};
  JobListOptions options = readListOptions(arguments, batch.spec.needs);
  FeatureSource features(arguments);
  Stager stager(arguments, !batch.spec.after.empty() || arguments.has("dry-run"));
  options.paths = stager.patterns();
  if (!features.pattern().empty()) options.paths.push_back(features.pattern());
  options.takePaths = [&](JobSpec& job, const std::vector<std::string>& paths) {
    if (batch.spec.needs.staged) job.staged = stager.filesFor(paths, batch.outputFolders);
    if (!features.pattern().empty()) features.describe(job.command, paths.back());
    for (Command& variant : job.variants) variant.features = job.command.features;
  };

  if (readsStandardInput(arguments) && ::isatty(STDIN_FILENO) == 1) {
    tell(
        "reading arguments from the terminal, one a line; Ctrl-D ends them. For one job, add ::: and its "
        "last argument");
  }
  options.warn = tell;
  batch.jobs = expandJobs(arguments.words(), options);
  warnOfLikelyMistakes(arguments, batch);
  applyJoblog(arguments, batch);
  findMovableJobs(batch);
  return batch;
}

int printDryRun(const NewBatch& batch, bool json) {
  if (json) {
    Json jobs = Json::array();
    for (const JobSpec& job : batch.jobs)
      jobs.add(Json::object({{"command", withSlot(job.command.text, "1")}}));
    return printJson(Json::object({{"jobs", jobs}}));
  }
  std::string text;
  for (const JobSpec& job : batch.jobs)
    text += (batch.spec.tagged ? job.tag + '\t' : "") + withSlot(job.command.text, "1") + '\n';
  return print(text);
}

BatchId submitBatch(Client& client, NewBatch batch) {
  inspect(batch);
  // Made here, so that it gets this user's umask and any fault is reported before a job is queued.
  const bool newJoblog = !batch.spec.joblog.empty() && !fileExists(batch.spec.joblog);
  if (!batch.spec.joblog.empty()) openFile(batch.spec.joblog, O_WRONLY | O_CREAT, 0666);
  const auto newFolders = makeOutputFolders(batch);
  const message::Submit request{randomToken(), batch.spec, batch.appendsToJoblog};
  try {
    const auto accepted = client.ask<message::Accepted>(
        request, [&](CommandChannel& channel) { sendJobs(channel, batch.jobs); });
    for (const std::string& hint : accepted.hints) tell(hint);
    return accepted.batch;
  } catch (const Error&) {
    if (newJoblog) ::unlink(batch.spec.joblog.c_str());
    for (const std::string& folder : newFolders) ::rmdir(folder.c_str());
    throw;
  }
}

int detachBatch(NewBatch batch, bool json) {
  const std::size_t jobs = batch.jobs.size();
  Client client;
  const BatchId id = submitBatch(client, std::move(batch));
  return json ? printJson(Json::object({{"batch", id.value}, {"job_count", jobs}}))
              : print(fmt::format("{}\n", id.value));
}

int runBatch(NewBatch batch, bool barAsked) {
  const bool terminal = ::isatty(STDERR_FILENO) == 1;
  // A program that reads our output may write to the terminal in the middle of the bar.
  struct stat output {};
  const bool piped = ::fstat(STDOUT_FILENO, &output) == 0 && S_ISFIFO(output.st_mode);
  const FollowOptions options{.printsOutput = true,
                              .showsProgress = barAsked || (terminal && !piped),
                              .showsSummary = barAsked || terminal,
                              .streamedJoblog = batch.streamedJoblog};
  Client client;
  catchInterrupts();
  const BatchId id = submitBatch(client, std::move(batch));
  return followBatch(client, id, options);
}

}  // namespace evenkeel
