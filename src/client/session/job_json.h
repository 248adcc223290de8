#pragma once

#include <functional>

#include "analysis/report/json.h"
#include "protocol/messages/client_messages.h"
#include "record/store/records.h"

namespace evenkeel {

/// A job as `status` and `why` print it. `extend` may add fields to each attempt.
Json jobJson(const JobRecord& job, const std::function<void(const AttemptRecord&, Json&)>& extend = {});

Json batchJson(const BatchRecord& batch, const message::Progress& progress);

}  // namespace evenkeel
