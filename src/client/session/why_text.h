#pragma once

#include "client/session/client.h"

namespace evenkeel {

/// Where each of the job's attempts ran and why, or what it waits for.
std::string whyText(Client& client, const JobRecord& job);
/// For a queued job.
std::string waitingText(Client& client, const JobRecord& job);

}  // namespace evenkeel
