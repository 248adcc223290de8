#include "client/session/batch_reader.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/domain/quantities.h"
#include "base/domain/text.h"
#include "base/system/text_file.h"
#include "client/session/console.h"
#include "client/session/likely_mistakes.h"
#include "client/session/movable_jobs.h"
#include "protocol/cluster/staged_paths.h"

namespace evenkeel {

namespace {

/// Of a stream, before its batch is opened.
constexpr std::size_t kFirstJobs = 8192;

bool isNullDevice(int descriptor) {
  struct stat input {};
  struct stat null {};
  return ::fstat(descriptor, &input) == 0 && ::stat("/dev/null", &null) == 0 && S_ISCHR(input.st_mode) &&
         input.st_rdev == null.st_rdev;
}

/// Nobody would type arguments for a command that has no place for them, and under cron nobody can.
bool meansOneJob(const Arguments& arguments, const JobListOptions& options, bool nobodyTypes) {
  const auto replaces = [](const std::vector<std::string>& words) {
    return !words.empty() && CommandTemplate(words, {.path = true}).hasReplacement();
  };
  const bool shapesInput = options.input.columnSeparator || options.input.header ||
                           options.input.nullSeparated || options.recordsPerJob;
  return nobodyTypes && readsStandardInput(arguments) && !shapesInput && !arguments.words().empty() &&
         !replaces(arguments.words()) && !replaces(options.variants) && !replaces(options.patterns);
}

JobListOptions readListOptions(const Arguments& arguments) {
  if (arguments.value("header").value_or(":") != ":")
    throw Error("GNU parallel's --header is supported only as '--header :'");
  if (arguments.has("once") && arguments.has("arg-file"))
    throw Error("--once reads no input, so it does not go with -a");
  JobListOptions options{.input = {arguments.values("arg-file"), arguments.has("null"),
                                   arguments.value("colsep"), arguments.has("header")},
                         .quoteWords = arguments.has("quote"),
                         .warn = tell};
  if (const auto count = arguments.value("max-replace-args"))
    options.recordsPerJob = parseInteger(*count, "-N", 0, 100'000);
  for (const std::string& variant : arguments.values("variant"))
    options.variants.push_back(variant.substr(variant.find('=') + 1));
  return options;
}

/// Returns what --resume skips.
std::optional<FinishedCommands> applyJoblog(const Arguments& arguments, NewBatch& batch) {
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
  if (!resumes || !exists) return std::nullopt;
  // A coordinator that was killed may have recorded results that it had yet to write there.
  if (Client client; fileExists(client.home().database()) && !arguments.has("dry-run"))
    client.ask<message::Done>(message::SettleJoblog{batch.spec.joblog});
  return FinishedCommands(parseJoblog(readText(path), path), arguments.has("resume-failed"));
}

}  // namespace

/// Checks and measures each job's --input and --output.
class BatchReader::Stager {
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

  std::shared_ptr<const StagedFiles> filesFor(std::span<const std::string> paths,
                                              std::set<std::string>& folders) {
    auto files = std::make_shared<StagedFiles>();
    for (const std::string& given : paths.first(inputs_.size())) {
      const std::string path = innerPath(given, "--input");
      const auto [size, fresh] = sizes_.try_emplace(path);
      if (fresh && (!mayBeMissing_ || fileExists(path))) {
        for (const InputFile& file : filesOf(".", path)) size->second += file.size;
      }
      files->inputs.push_back({path, size->second});
    }
    for (const std::string& given : paths.subspan(inputs_.size(), outputs_.size())) {
      files->outputs.push_back(innerPath(given, "--output"));
      if (given.ends_with('/')) folders.insert(files->outputs.back());
    }
    return files;
  }

  /// Files may change while a stream goes on.
  void forgetSizes() { sizes_.clear(); }

 private:
  std::vector<std::string> inputs_;
  std::vector<std::string> outputs_;
  bool mayBeMissing_;

  std::map<std::string, Bytes> sizes_;
};

BatchReader::BatchReader(const Arguments& arguments, For command)
    : arguments_(arguments), features_(arguments), amounts_(amountsPerJob(arguments)) {
  JobListOptions options = readListOptions(arguments);
  BatchSpec& spec = empty_.spec;
  if (const auto target = arguments.value("to")) {
    Client client;
    const BatchRecord batch = client.records().batch(empty_.to.emplace(client.batch(*target)));
    spec = readSpecWithin(batch.spec, arguments);
    options.firstSequence = batch.counts.total() + 1;
  } else {
    spec = readSpec(arguments, true);
  }
  stager_ = std::make_unique<Stager>(arguments, !spec.after.empty() || arguments.has("dry-run"));
  options.tagged = spec.tagged;
  options.patterns = stager_->patterns();
  for (const auto& [name, pattern] : amounts_) options.patterns.push_back(pattern);
  if (!features_.pattern().empty()) options.patterns.push_back(features_.pattern());
  options.takeValues = [this](JobSpec& job, std::span<const std::string> values) { takeValues(job, values); };
  // A share of the jobs is not known until all are.
  options.input.mayStream = command == For::Run && !arguments.has("read-all") && !spec.halt.percent;

  const bool terminal = ::isatty(STDIN_FILENO) == 1;
  options.once =
      arguments.has("once") ||
      meansOneJob(arguments, options, terminal || (command == For::Submit && isNullDevice(STDIN_FILENO)));
  const bool typed = terminal && !options.once && readsStandardInput(arguments);
  const bool opensEmpty = typed && arguments.has("open") && arguments.words().empty();
  if (typed && !opensEmpty)
    tell(
        "reading arguments from the terminal, one a line; Ctrl-D ends them. --once runs the command as it "
        "is");
  if (opensEmpty) options.input.files = {"/dev/null"};

  expander_.emplace(arguments.words(), std::move(options));
  if (!empty_.to) spec.argumentNames = expander_->argumentNames();
  empty_.intake = expander_->streams() ? Intake::Fed : arguments.has("open") ? Intake::Open : Intake::Sealed;
}

BatchReader::~BatchReader() = default;

void BatchReader::takeValues(JobSpec& job, std::span<const std::string> values) {
  if (empty_.spec.needs.staged) job.staged = stager_->filesFor(values, outputFolders_);
  if (!features_.pattern().empty()) {
    features_.describe(job.command, values.back());
    values = values.first(values.size() - 1);
  }
  for (Command& variant : job.variants) variant.features = job.command.features;
  if (amounts_.empty()) return;
  StatedAmounts own = amounts_;
  for (std::size_t at = 0; at < own.size(); ++at) own[at].second = values.last(own.size())[at];
  try {
    job.own = std::make_shared<OwnNeeds>(OwnNeeds{parseAmounts(own)});
  } catch (const Error& failure) {
    throw Error(fmt::format("job {} ({}): {}", job.sequence, printable(displayCommand(job.command.text), 60),
                            failure.what()));
  }
}

NewBatch BatchReader::withJobs(std::vector<JobSpec> jobs) {
  NewBatch batch = empty_;
  batch.jobs = std::move(jobs);
  batch.outputFolders = std::exchange(outputFolders_, {});
  if (finished_) std::erase_if(batch.jobs, [&](const JobSpec& job) { return finished_->take(job); });
  stager_->forgetSizes();
  return batch;
}

NewBatch BatchReader::first() {
  std::vector<JobSpec> jobs = expander_->first(kFirstJobs);
  const bool noInput = jobs.empty();
  finished_ = applyJoblog(arguments_, empty_);
  NewBatch batch = withJobs(std::move(jobs));
  warnOfLikelyMistakes(arguments_, batch, noInput);
  findMovableJobs(batch);
  // Of the jobs that are still to come, nothing is known.
  if (batch.intake == Intake::Fed) batch.spec.needs.portable = false;
  return batch;
}

NewBatch BatchReader::next(std::size_t most, Seconds patience) {
  NewBatch part = withJobs(expander_->next(most, patience, [&](const std::string& fault) {
    tell(fault + ". It is left out, and the rest go on");
    leftAnyOut_ = true;
  }));
  // Its warning has been given.
  part.spec.checkpointSignal = 0;
  findMovableJobs(part);
  return part;
}

int printDryRun(BatchReader& reader, bool json) {
  for (NewBatch batch = reader.first();; batch = reader.next(kFirstJobs, kForever)) {
    Json jobs = Json::array();
    std::string text;
    for (const JobSpec& job : batch.jobs) {
      const std::string command = withSlot(job.command.text, "1");
      json ? jobs.add(Json::object({{"command", command}}))
           : void(text += (batch.spec.tagged ? job.tag + '\t' : "") + command + '\n');
    }
    json ? printJson(Json::object({{"jobs", jobs}})) : print(text);
    if (reader.ended()) return reader.leftAnyOut() ? kErrorStatus : 0;
  }
}

}  // namespace evenkeel
