#include "worker/agent/membership.h"

#include <fmt/core.h>

#include <algorithm>

namespace evenkeel {
namespace {

constexpr Seconds kLongestBetweenBeats{2};
constexpr Seconds kSessionPatience{12};
/// A job is paused this far into its lease, to allow for slow signals and clocks that run apart.
constexpr double kSafeShare = 0.85;

}  // namespace

Membership::Membership(const AgentContext& context, MemberProfile profile, Loop::Action silence)
    : context_(context),
      profile_(std::move(profile)),
      beatTimer_(context.loop, [this, silence = std::move(silence)] {
        if (!inSession_) return;
        if (context_.awake() - lastAnswer_ > kSessionPatience) return silence();
        watchDisk();
        logs_.ship();
        beat();
      }) {
  for (const char* folder : {"/scratch", "/output"}) context.disk.remove(context.home.state + folder);
}

void Membership::describe(message::Hello& hello) const {
  hello.instance = profile_.instance;
  hello.cacheSize = profile_.cacheSize;
  hello.resends = true;
  if (profile_.leaves) hello.leavesIn = *profile_.leaves - context_.sinceBoot();
}

void Membership::begin() {
  inSession_ = true;
  lastAnswer_ = context_.awake();
  unanswered_.clear();
  logs_.rewind();
  logs_.ship();
  beat();
}

void Membership::beat() {
  unanswered_.emplace_back(context_.sinceBoot(), logs_.mark());
  context_.host.tell(message::Beat{.sent = unanswered_.back().first, .trouble = trouble_});
  beatTimer_.fireWithin(std::min(terms_.leastLease / 8, kLongestBetweenBeats));
}

void Membership::watchDisk() {
  const auto low = [this] { return context_.disk.shortfall(context_.home.state) > Bytes{}; };
  if (!low()) return trouble_.clear();
  if (std::exchange(evicting_, true)) return;
  context_.loop.inBackground(context_.host.eviction(), [this, low](const Loop::Failure&) {
    evicting_ = false;
    if (!low() || !trouble_.empty()) return;
    context_.host.log(trouble_ = fmt::format("the disk that holds {} is full", context_.home.state));
  });
}

void Membership::ship() {
  if (inSession_ && logs_.ship() && unanswered_.empty()) beat();
}

void Membership::answered(const message::Beat& beat) {
  for (; !unanswered_.empty() && unanswered_.front().first <= beat.sent; unanswered_.pop_front())
    logs_.confirm(unanswered_.front().second);
  for (const message::Gap& gap : beat.missing) logs_.resend(gap);
  terms_ = beat;
  lastAnswer_ = context_.awake();
  ship();
}

/// The coordinator counts from when it heard that beat, which is later, so its lease is the longer.
Seconds Membership::leaseEnd(AttemptId attempt) const {
  const auto started = started_.find(attempt);
  const Seconds elapsed = started == started_.end() ? Seconds{0} : terms_.sent - started->second;
  return terms_.sent + kSafeShare * std::max(terms_.leastLease, terms_.leaseShare * elapsed);
}

std::optional<AttemptResult> Membership::admit(message::Launch& launch) {
  logs_.follow(launch.attempt, launch.job);
  // An order that was long on its way may have been given to another machine since.
  if (leaseEnd(launch.attempt) < context_.sinceBoot()) return AttemptResult{.outcome = Outcome::Interrupted};
  if (!context_.host.settleIn(launch))
    return AttemptResult{.outcome = Outcome::Interrupted, .folderMissing = true};
  started_[launch.attempt] = context_.sinceBoot();
  launch.leaseEnd = leaseEnd(launch.attempt);
  return std::nullopt;
}

void Membership::report(const message::Ended& ended) {
  started_.erase(ended.attempt);
  logs_.finish(ended);
  ship();
}

}  // namespace evenkeel
