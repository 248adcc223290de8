#pragma once

#include "client/session/client.h"
#include "record/store/records.h"

namespace evenkeel {

/// With the jobs' names, and without the middle of a long one. Empty if it has only one step.
std::string criticalPathText(Records& records, const std::vector<JobId>& path);
/// Where each of the job's attempts ran and why, or what it waits for.
std::string whyText(Client& client, const JobRecord& job);
/// For a queued job.
std::string waitingText(Client& client, const JobRecord& job);

}  // namespace evenkeel
