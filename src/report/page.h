#pragma once

#include <string>
#include <string_view>

#include "report/comparison.h"

namespace evenkeel {

/// One HTML file that needs nothing else.
std::string reportPage(const Comparison& comparison);

/// The files of report/page, built in.
extern const std::string_view kPageMarkup;
extern const std::string_view kPageStyle;
extern const std::string_view kPageCharts;
extern const std::string_view kPageTimeline;
extern const std::string_view kPageScript;

}  // namespace evenkeel
