#include "engine/scheduler/job_graph.h"

namespace evenkeel {

bool JobGraph::unfinished(JobId id) const {
  const auto batch = own_.batches.find(id.batch);
  return batch != own_.batches.end() && (id.number == 0 || batch->second.unfinished(id.number));
}

bool JobGraph::failed(JobId ended) const {
  const auto batch = own_.batches.find(ended.batch);
  if (batch == own_.batches.end()) return archive_(ended);
  const JobList& jobs = batch->second.jobs;
  if (jobs.holds(ended.number - 1) && jobs[ended.number - 1].state != JobState::Done) return true;
  // Forgotten jobs pass for done.
  return jobs.forgotten().failed + jobs.forgotten().cancelled > 0 &&
         (!jobs.holds(ended.number - 1) || jobs[ended.number - 1].spec.command.text.empty()) &&
         archive_(ended);
}

std::optional<JobId> JobGraph::link(Batch& batch, JobNumber job, std::span<const Edge> edges) {
  for (const Edge& edge : edges) {
    if (!edge.anyEnd && !unfinished(edge.earlier) && failed(edge.earlier)) return edge.earlier;
  }
  for (const Edge& edge : edges) {
    if (!unfinished(edge.earlier)) continue;
    Batch& earlier = own_.batches.at(edge.earlier.batch);
    own_.dependents[{edge.earlier, {batch.id, job}}] = edge.anyEnd;
    ++own_.edgeRevision;
    ++batch.blocked[job];
    batch.linked = batch.linked || job != 0 || batch.jobs.size() == 1;
    earlier.linked = earlier.linked || edge.earlier.number != 0 || earlier.jobs.size() == 1;
    if (&earlier == &batch) continue;
    batch.neighbours.insert(earlier.id);
    earlier.neighbours.insert(batch.id);
  }
  return std::nullopt;
}

JobGraph::Consequences JobGraph::close(JobId earlier, bool succeeded) {
  Consequences all;
  for (auto edge = own_.dependents.lower_bound({earlier, {}});
       edge != own_.dependents.end() && edge->first.first == earlier; edge = own_.dependents.erase(edge)) {
    const JobId later = edge->first.second;
    const auto batch = own_.batches.find(later.batch);
    if (batch == own_.batches.end()) continue;
    const auto open = batch->second.blocked.find(later.number);
    if (open == batch->second.blocked.end() || open->second == 0) continue;
    if (!succeeded && !edge->second) {
      all.doomed.push_back(later);
    } else if (--open->second == 0) {
      all.unblocked.push_back(later);
    }
  }
  return all;
}

void JobGraph::forget(const Batch& ended) {
  for (const BatchId other : ended.neighbours) own_.batches.at(other).neighbours.erase(ended.id);
}

std::set<BatchId> joinedTo(const Jobs& jobs, std::set<BatchId> batches) {
  std::erase_if(batches, [&](BatchId id) { return !jobs.batches.contains(id); });
  for (std::vector<BatchId> unseen(batches.begin(), batches.end()); !unseen.empty();) {
    const Batch& batch = jobs.batches.at(unseen.back());
    unseen.pop_back();
    for (const BatchId other : batch.neighbours) {
      if (batches.insert(other).second) unseen.push_back(other);
    }
  }
  return batches;
}

std::optional<JobId> firstAwaited(const Jobs& jobs, const Batch& batch, JobNumber job) {
  if (!batch.blocked.contains(job)) return std::nullopt;
  for (const Edge& edge : job == 0 ? std::span(batch.spec.after) : batch.job(job).spec.edges()) {
    if (jobs.dependents.contains({edge.earlier, {batch.id, job}})) return edge.earlier;
  }
  return std::nullopt;
}

}  // namespace evenkeel
