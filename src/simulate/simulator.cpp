#include "simulate/simulator.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "domain/error.h"
#include "domain/overloaded.h"
#include "schedule/scheduler.h"
#include "simulate/background.h"

namespace evenkeel {
namespace {

constexpr std::size_t kMostNotices = 20;

/// Positions in the workload, batch by batch. Jobs that arrive together are one batch.
using Batches = std::vector<std::vector<std::uint32_t>>;

Batches batchesOf(const Workload& workload) {
  std::vector<std::uint32_t> order(workload.jobs.size());
  std::iota(order.begin(), order.end(), 0);
  const auto arrival = [&](std::uint32_t job) { return workload.jobs[job].arrival; };
  std::stable_sort(order.begin(), order.end(), [&](auto a, auto b) { return arrival(a) < arrival(b); });
  Batches batches;
  for (const std::uint32_t job : order) {
    if (batches.empty() || arrival(batches.back()[0]) != arrival(job)) batches.emplace_back();
    batches.back().push_back(job);
  }
  return batches;
}

std::uint32_t positionOf(const Batches& batches, JobId job) {
  return batches[job.batch.value - 1][job.number - 1];
}

class Oracle final : public Predictor {
 public:
  explicit Oracle(const Workload& workload) : workload_(workload), batches_(batchesOf(workload)) {}

  void predict(const Question& question, std::span<const std::string_view> kinds,
               std::span<Prediction> answers) override {
    const Workload::Job& job = workload_.jobs[positionOf(batches_, question.job)];
    for (std::size_t i = 0; i < kinds.size(); ++i) {
      const Workload::Cost& cost = job.costs[workload_.kindIndex(kinds[i])];
      answers[i] = {.median = cost.time, .power = cost.power};
    }
  }
  void survey(std::span<const Question> /*upcoming*/) override {}
  void learn(const Lesson& /*lesson*/) override {}
  [[nodiscard]] std::uint64_t revision() const override { return 0; }

 private:
  const Workload& workload_;
  Batches batches_;
};

class Simulation {
 public:
  Simulation(const Workload& workload, BatchSpec spec, Predictor& predictor, const PolicyFactory& makePolicy)
      : workload_(workload),
        spec_(std::move(spec)),
        batches_(batchesOf(workload)),
        scheduler_(predictor, makePolicy) {
    spec_.needs = workload.needs;
    schedule_.policy = spec_.policy;
    scheduler_.setInventory({workload.devices});
    scheduler_.check(spec_);
  }

  Schedule run() {
    while (arrived_ < batches_.size() || !scheduler_.board().batches.empty()) {
      const Seconds wake = scheduler_.wakeTime().value_or(Instant{kForever}).time_since_epoch();
      if (ends_.empty() && arrived_ == batches_.size())
        throw Error("the simulation is stuck: some jobs can start on no device");
      now_ = std::min({nextArrival(), nextEnd(), nextSample(), wake});
      scheduler_.advanceTo(Instant{now_});
      for (; nextSample() == now_; ++sampled_) {
        const Workload::LoadChange& sample = samples_[sampled_];
        const int slots = workload_.devices[sample.device].slots;
        scheduler_.observeLoad(
            {sample.device},
            {.runQueue = sample.runQueue, .use = std::min(sample.runQueue / slots, 1.0), .cores = slots});
      }
      while (nextEnd() == now_) endNext();
      if (nextArrival() == now_) submitNext();
      scheduler_.dispatch();
      for (const effect::Any& any : scheduler_.takeEffects()) {
        std::visit(
            Overloaded{[&](const effect::Start& e) { start(e); }, [&](const effect::Stop& e) { stop(e); },
                       [&](const effect::Notice& e) { note(e.text); }, [](const auto&) {}},
            any);
      }
    }
    return std::move(schedule_);
  }

 private:
  [[nodiscard]] Seconds nextArrival() const {
    return arrived_ < batches_.size() ? workload_.jobs[batches_[arrived_][0]].arrival : kForever;
  }
  [[nodiscard]] Seconds nextSample() const {
    return sampled_ < samples_.size() ? samples_[sampled_].start : kForever;
  }
  [[nodiscard]] Seconds nextEnd() const { return ends_.empty() ? kForever : ends_.begin()->first; }
  [[nodiscard]] const Workload::Cost& costOf(std::uint32_t job, std::uint32_t device) const {
    return workload_.jobs[job].costs[workload_.kindIndex(workload_.devices[device].kind)];
  }
  /// Attempts are numbered from 1 as they start.
  Schedule::Run& runOf(AttemptId attempt) { return schedule_.runs[attempt.value - 1]; }

  void submitNext() {
    const std::vector<std::uint32_t>& positions = batches_[arrived_++];
    Submission submission{{static_cast<std::uint32_t>(arrived_)}, spec_, Instant{now_}};
    submission.jobs.reserve(positions.size());
    for (const std::uint32_t position : positions) {
      const Workload::Job& job = workload_.jobs[position];
      JobSpec& spec = submission.jobs.emplace_back(Job{job.spec}).spec;
      for (std::size_t kind = 0; kind < workload_.kinds.size(); ++kind) {
        if (job.costs[kind].time == kForever) spec.barredKinds.push_back(workload_.kinds[kind]);
      }
    }
    scheduler_.submit(std::move(submission));
  }

  void start(const effect::Start& started) {
    const std::uint32_t job = positionOf(batches_, started.job);
    const std::uint32_t device = started.devices[0].value;
    const Seconds end = endUnderLoad(workload_, device, now_, costOf(job, device).time);
    schedule_.runs.push_back({job, device, now_, end, started.prediction});
    ends_.emplace(end, started.attempt);
  }

  void stop(const effect::Stop& stopped) {
    Schedule::Run& run = runOf(stopped.attempt);
    ends_.erase({run.end, stopped.attempt});
    run.completed = run.end <= now_;
    run.end = now_;
    ends_.emplace(now_, stopped.attempt);
  }

  void endNext() {
    const AttemptId attempt = ends_.extract(ends_.begin()).value().second;
    const Schedule::Run& run = runOf(attempt);
    scheduler_.attemptEnded(
        attempt,
        {.outcome = run.completed ? Outcome::Exited : Outcome::Signalled,
         .elapsed = run.end - run.start,
         .cpuTime = std::min(costOf(run.job, run.device).time, run.end - run.start) * spec_.needs.slots,
         .power = costOf(run.job, run.device).power});
  }

  void note(const std::string& text) {
    std::vector<std::string>& notices = schedule_.notices;
    if (notices.size() < kMostNotices && std::count(notices.begin(), notices.end(), text) == 0)
      notices.push_back(text);
  }

  const Workload& workload_;
  BatchSpec spec_;
  Batches batches_;
  Scheduler scheduler_;
  Schedule schedule_;
  std::set<std::pair<Seconds, AttemptId>> ends_;
  std::vector<Workload::LoadChange> samples_ = samplesOf(workload_);
  std::size_t sampled_ = 0;
  std::size_t arrived_ = 0;
  Seconds now_{};
};

}  // namespace

Schedule simulate(const Workload& workload, const BatchSpec& spec, Predictor& predictor,
                  const PolicyFactory& makePolicy) {
  return Simulation(workload, spec, predictor, makePolicy).run();
}

Schedule simulateExactly(const Workload& workload, const BatchSpec& spec, const PolicyFactory& makePolicy) {
  Oracle oracle(workload);
  return simulate(workload, spec, oracle, makePolicy);
}

}  // namespace evenkeel
