#pragma once

#include <functional>

#include "analysis/report/json.h"
#include "protocol/messages/client_messages.h"
#include "record/store/records.h"

namespace evenkeel {

/// A job as `status` and `why` print it. `extend` may add fields to each attempt.
Json jobJson(const JobRecord& job, const std::function<void(const AttemptRecord&, Json&)>& extend = {});

Json batchJson(const BatchRecord& batch, const message::Progress& progress);

/// "3.7", or with number 0 "3".
inline std::string idOf(JobId id) { return id.number == 0 ? std::to_string(id.batch.value) : toString(id); }
inline std::string idOf(const Edge& edge) { return idOf(edge.earlier); }

Json idsOf(const auto& items) {
  Json ids = Json::array();
  for (const auto& item : items) ids.add(idOf(item));
  return ids;
}

}  // namespace evenkeel
