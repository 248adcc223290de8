#pragma once

#include <string_view>

namespace evenkeel {

/// Names this process, and makes broken pipes and hang-ups errors rather than its end.
void enterService();
/// A dated line in the home's evenkeel.log, which is a service's standard error.
void logEvent(std::string_view text);

}  // namespace evenkeel
