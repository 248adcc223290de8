#include "engine/scheduler/batch.h"

#include <algorithm>
#include <cmath>

#include "base/domain/pieces.h"

namespace evenkeel {

void WaitingList::append(JobNumber job) {
  const JobNumber last = links_[0].previous;
  links_[job] = {last, 0};
  links_[last].next = job;
  links_[0].previous = job;
  ++size_;
  ++arrivals_;
}

void WaitingList::remove(JobNumber job) {
  const Link link = std::exchange(links_[job], {});
  links_[link.previous].next = link.next;
  links_[link.next].previous = link.previous;
  --size_;
}

std::vector<JobNumber> WaitingList::firstFew(std::size_t most) const {
  std::vector<JobNumber> jobs;
  jobs.reserve(std::min(most, size_));
  for (JobNumber job = first(); job != 0 && jobs.size() < most; job = after(job)) jobs.push_back(job);
  return jobs;
}

const Command& Batch::learnedCommand(JobNumber number, int variant, Command& scratch) const {
  const JobSpec& own = job(number).spec;
  if (spec.split) return scratch = learnedAs(*spec.split, own.range.size());
  if (spec.clues.empty()) return own.commandFor(variant);
  scratch = own.commandFor(variant);
  scratch.clues.insert(scratch.clues.end(), spec.clues.begin(), spec.clues.end());
  return scratch;
}

const MoveState& Batch::moveState(JobNumber number) const {
  static const MoveState kNone;
  const auto found = moveStates.find(number);
  return found == moveStates.end() ? kNone : found->second;
}

std::optional<int> haltStatus(const HaltRule& rule, const JobCounts& counts, int jobStatus) {
  if (rule.when == HaltRule::When::Never) return std::nullopt;
  const bool failures = rule.counting != HaltRule::Counting::Successes;
  const bool successes = rule.counting != HaltRule::Counting::Failures;
  if (!(jobStatus == 0 ? successes : failures)) return std::nullopt;
  const double reached = (failures ? counts.failed : 0) + (successes ? counts.done : 0);
  const double needed = rule.percent ? rule.threshold / 100 * counts.total() : rule.threshold;
  if (reached == 0 || reached < needed) return std::nullopt;
  if (!failures) return 0;
  if (rule.percent) return static_cast<int>(std::ceil(100.0 * counts.failed / counts.total()));
  return rule.threshold == 1 ? jobStatus : static_cast<int>(std::min(counts.failed, 101U));
}

}  // namespace evenkeel
