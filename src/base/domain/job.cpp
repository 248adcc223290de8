#include "base/domain/job.h"

#include <fmt/core.h>

#include "base/domain/text.h"

namespace evenkeel {

std::uint32_t& JobCounts::of(JobState state) {
  switch (state) {
    case JobState::Queued: return queued;
    case JobState::Running: return running;
    case JobState::Done: return done;
    case JobState::Failed: return failed;
    case JobState::Cancelled: break;
  }
  return cancelled;
}

std::vector<std::string> JobSpec::argumentList() const {
  std::vector<std::string> list = split(arguments, '\0');
  list.pop_back();
  return list;
}

const char* stateName(JobState state) {
  switch (state) {
    case JobState::Queued: return "queued";
    case JobState::Running: return "running";
    case JobState::Done: return "done";
    case JobState::Failed: return "failed";
    case JobState::Cancelled: break;
  }
  return "cancelled";
}

std::string toString(JobId id) { return fmt::format("{}.{}", id.batch.value, id.number); }

std::string withSlot(std::string_view command, std::string_view slot) {
  std::string text;
  for (std::size_t at = 0; (at = command.find(kSlotMarker)) != std::string_view::npos;) {
    text.append(command.substr(0, at)).append(slot);
    command.remove_prefix(at + 1);
  }
  return text.append(command);
}

}  // namespace evenkeel
