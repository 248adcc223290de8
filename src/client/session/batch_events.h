#pragma once

#include <functional>
#include <set>

#include "analysis/report/json.h"
#include "client/session/client.h"

namespace evenkeel {

/// Follows a batch to its end, through any restart of the coordinator, and tells of each job's start and end.
class BatchEvents {
 public:
  BatchEvents(BatchId batch, std::function<void(Json)> emit) : batch_(batch), emit_(std::move(emit)) {}

  void follow();

 private:
  message::Progress awaitNews(std::optional<std::uint32_t> seen);
  void tellOfEnds(const message::Progress& progress);
  void tellOfEnd(const JobRecord& job);
  [[nodiscard]] bool told(std::uint32_t job) const { return job <= toldUpTo_ || toldBeyond_.contains(job); }

  Client client_;
  BatchId batch_;
  std::function<void(Json)> emit_;
  std::size_t results_ = 0;
  std::uint32_t toldUpTo_ = 0;
  std::set<std::uint32_t> toldBeyond_;
  std::map<std::uint32_t, AttemptId> running_;
  std::int64_t notices_ = 0;
};

}  // namespace evenkeel
