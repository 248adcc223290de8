#include "server/block_sweeper.h"

#include <algorithm>
#include <filesystem>

namespace evenkeel {
namespace {

namespace fs = std::filesystem;

/// For the failed jobs of one batch. With grep, most jobs fail.
constexpr std::uint64_t kMostKept = 64 << 20;
constexpr std::uint32_t kAlwaysKept = 2;

}  // namespace

Loop::Action removalOfBlock(const Context& context, Journal& journal, const World& world,
                            const Attempt& attempt, bool succeeded) {
  const Batch& batch = world.batches.at(attempt.job.batch);
  const JobSpec& job = batch.job(attempt.job.number).spec;
  if (batch.spec.blocks.empty() || !job.hasInput()) return [] {};
  const std::uint32_t failed = batch.counts.failed;
  if (!succeeded && (failed < kAlwaysKept || (failed + 1) * job.inputSize().value <= kMostKept)) return [] {};
  return [&context, &journal, &world, id = attempt.job, path = job.own->input[0].path] {
    const auto live = world.batches.find(id.batch);
    if (live == world.batches.end() || !live->second.unfinished(id.number))
      journal.afterNextSync([&context, path] { context.removeInBackground(path); });
  };
}

void sweepBlocks(const Context& context, const World& world, std::size_t spared) {
  if (!context.disk.exists(context.home.blocks())) return;
  std::set<fs::path> wanted;
  for (const auto& [id, batch] : world.batches) wanted.insert(fs::path(batch.spec.blocks).filename());
  // The locks are looked at now: a command lets go of its own only after the world has its batch.
  std::vector<std::pair<fs::file_time_type, std::string>> unused;
  std::error_code gone;
  for (const fs::directory_entry& entry : fs::directory_iterator(context.home.blocks(), gone)) {
    const std::string folder = fs::path(entry.path()).replace_extension();
    if (entry.path().extension() == ".lock" && !wanted.contains(entry.path().stem()) &&
        !context.host.isHeld(entry.path()))
      unused.emplace_back(entry.last_write_time(gone), folder);
  }
  std::sort(unused.rbegin(), unused.rend());
  for (std::size_t at = spared; at < unused.size(); ++at) {
    for (const char* ending : {"", ".lock"}) context.removeInBackground(unused[at].second + ending);
  }
}

}  // namespace evenkeel
