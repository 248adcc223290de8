#pragma once

#include "client/session/client.h"

namespace evenkeel {

/// What the dashboard serves. All but the last are JSON.
std::string stateView(Client& client);
std::string jobsView(Client& client, JobId first);
std::string jobView(Client& client, JobId id);
std::string prometheusView(Client& client);

}  // namespace evenkeel
