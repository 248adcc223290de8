#pragma once

#include "cli/client.h"

namespace evenkeel {

/// Where each of the job's attempts ran and why, or what it waits for.
std::string whyText(Client& client, const JobRecord& job);

}  // namespace evenkeel
