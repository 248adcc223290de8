#include "client/session/file_makers.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "base/domain/paths.h"
#include "base/system/clock.h"

namespace evenkeel {
namespace {

/// Otherwise two lists that share a folder would be joined by an edge for each pair of their jobs.
constexpr std::size_t kMostEdgesToABatch = 256;

bool isFolder(const std::string& path) {
  std::error_code absent;
  return std::filesystem::is_directory(path, absent);
}

}  // namespace

std::vector<std::pair<std::string, JobId>> FileMakers::failedIn(Records& records, const Scope& scope) {
  constexpr Seconds kSlack{1};
  constexpr Seconds kRecent{3600};
  std::vector<std::pair<std::string, JobId>> failed;
  for (const auto& [path, id] : records.unmadeOutputs(scope.first, scope.second)) {
    const JobRecord job = records.job(id);
    if (!hasEnded(job.state)) continue;
    const Instant ended = job.attempts.empty() ? records.batch(id.batch).submitDate
                                               : job.attempts.back().startDate + job.attempts.back().elapsed;
    struct stat status {};
    // What a folder has long been without is not missed.
    if (::stat(path.c_str(), &status) == 0 ? Instant{Seconds{status.st_ctime}} <= ended + kSlack
                                           : !scope.second || systemClock().date() < ended + kRecent)
      failed.emplace_back(path, id);
    if (failed.size() == kMostEdgesToABatch) break;
  }
  return failed;
}

FileMakers::Recorded& FileMakers::recorded(const Scope& scope) {
  const auto [known, added] = recorded_.try_emplace(scope);
  Recorded& makers = known->second;
  Records* records = added ? records_() : nullptr;
  if (records == nullptr) return makers;
  if (own_ == BatchId{}) {
    const std::vector<BatchId> latest = records->latestBatches(1);
    own_ = {latest.empty() ? 1 : latest[0].value + 1};
  }
  std::map<BatchId, std::vector<JobId>> byBatch;
  for (const JobId job : records->makersOf(scope.first, scope.second)) byBatch[job.batch].push_back(job);
  for (auto& [batch, jobs] : byBatch) {
    if (jobs.size() > kMostEdgesToABatch && batch < own_ &&
        records->batch(batch).controls.intake != Intake::Open)
      jobs = {{batch, 0}};
    makers.unfinished.insert(makers.unfinished.end(), jobs.begin(), jobs.end());
  }
  makers.failed = failedIn(*records, scope);
  return makers;
}

std::vector<JobId> FileMakers::unfinished(const Scope& scope) {
  std::vector<JobId> makers = recorded(scope).unfinished;
  const auto& [path, below] = scope;
  const std::string first = below ? path + '/' : path;
  for (auto own = listed_.lower_bound(first);
       own != listed_.end() && (below ? own->first.starts_with(first) : own->first == first); ++own)
    makers.insert(makers.end(), own->second.begin(), own->second.end());
  return makers;
}

/// Jobs that write in a folder beside each other do not wait for each other on its account.
FileMakers::Makers FileMakers::ofInput(const std::string& path, const std::vector<std::string>& ownOutputs) {
  const auto writes = [&](const std::string& whole) {
    return std::count(ownOutputs.begin(), ownOutputs.end(), whole) > 0;
  };
  Makers all;
  std::vector<Scope> scopes;
  if (writes(path) && isFolder(path)) {
    all.unfinished = recorded({path, false}).unfinished;
    std::erase_if(all.unfinished, [&](JobId maker) { return maker.batch >= own_; });
  } else {
    scopes.emplace_back(path, false);
  }
  if (std::none_of(ownOutputs.begin(), ownOutputs.end(),
                   [&](const std::string& own) { return isAtOrBelow(own, path); }))
    scopes.emplace_back(path, true);
  for (std::string& above : foldersAbove(path)) {
    if (!writes(above)) scopes.emplace_back(std::move(above), false);
  }
  for (const Scope& scope : scopes) {
    const std::vector<JobId> makers = unfinished(scope);
    all.unfinished.insert(all.unfinished.end(), makers.begin(), makers.end());
    for (const auto& [output, job] : recorded(scope).failed) {
      if (!writes(path) && !listed_.contains(output)) all.failed.push_back(job);
    }
  }
  return all;
}

void FileMakers::add(const std::string& path, JobId job, bool inPlace) {
  if (inPlace && !isFolder(path)) {
    listed_[path].clear();
    recorded_[{path, false}] = {};
  }
  listed_[path].push_back(job);
}

void FileMakers::forget() {
  listed_.clear();
  recorded_.clear();
}

}  // namespace evenkeel
