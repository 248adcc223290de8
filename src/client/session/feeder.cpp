#include "client/session/feeder.h"

#include <fmt/format.h>

#include "base/domain/text.h"
#include "client/session/console.h"
#include "client/session/tether.h"

namespace evenkeel {

namespace {

/// Enough for a plan, and for every slot of a large cluster.
constexpr std::size_t kMostJobsAhead = 16'384;
constexpr std::size_t kFewestJobsAhead = 512;
constexpr std::size_t kMostBytesAhead = 32 << 20;
/// Blocks wait on the disk.
constexpr std::size_t kMostBlockBytesAhead = 128 << 20;
constexpr std::size_t kFewestBlocksAhead = 2;
constexpr Seconds kBetweenLooks{0.25};

std::size_t jobsAhead(std::size_t commandBytes, Bytes block) {
  return std::min(std::clamp(kMostBytesAhead / (commandBytes + 1), kFewestJobsAhead, kMostJobsAhead),
                  std::max<std::size_t>(kMostBlockBytesAhead / (block.value + 1), kFewestBlocksAhead));
}

}  // namespace

Feeder::Feeder(BatchReader& reader, BatchId batch, std::size_t sent, Bytes block)

    : reader_(reader),
      batch_(batch),
      sent_(sent),
      mostAhead_(jobsAhead(0, block)),
      thread_(startQuietThread([this] { feed(); })) {}

void Feeder::note(const JobCounts& counts) {
  const std::lock_guard guard(mutex_);
  started_ = counts.ended() + counts.running;
  changed_.notify_one();
}

bool Feeder::finish() {
  {
    const std::lock_guard guard(mutex_);
    stopping_ = true;
    changed_.notify_one();
  }
  if (thread_.joinable()) thread_.join();
  return !failed_ && !reader_.leftAnyOut();
}

std::size_t Feeder::awaitRoom() {
  std::unique_lock lock(mutex_);
  const auto ahead = [&] { return sent_ - std::min(started_, sent_); };
  changed_.wait(lock, [&] { return stopping_ || ahead() <= mostAhead_ * 3 / 4; });
  return stopping_ ? 0 : mostAhead_ - ahead();
}

void Feeder::feed() {
  Client client;
  try {
    try {
      for (std::size_t room = 0; !reader_.ended() && (room = awaitRoom()) > 0;) {
        NewBatch part = reader_.next(room, kBetweenLooks);
        const std::size_t count = part.jobs.size();
        if (count == 0) continue;
        mostAhead_ = jobsAhead(part.jobs[0].command.text.size(), part.jobs[0].inputSize());
        part.to = batch_;
        submitBatch(client, std::move(part));
        sent_ += count;
      }
      if (!reader_.ended()) return;
    } catch (const Error& failure) {
      // A cancel, a halt or a seal has its own words.
      if (client.progress(batch_, false).controls.intake != Intake::Fed) return;
      tell(fmt::format("{}. No input is read after the first {}", failure.what(), counted(sent_, "job")));
      failed_ = true;
    }
    client.ask<message::Done>(message::Seal{batch_, !failed_ && !reader_.leftAnyOut()});
  } catch (const Error& failure) {
    tell(failure.what());
    failed_ = true;
  }
}

}  // namespace evenkeel
