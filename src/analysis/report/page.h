#pragma once

#include <string>
#include <string_view>

#include "analysis/report/comparison.h"

namespace evenkeel {

/// One HTML file that needs nothing else.
std::string reportPage(const Comparison& comparison);

/// It fetches its data as it goes.
std::string dashboardPage();

/// Fills in {style}, {data} and {script}. The script follows charts.js.
std::string assemblePage(std::string_view markup, const std::string& json, std::string_view script);

/// The files of report/page, built in.
extern const std::string_view kPageMarkup;
extern const std::string_view kPageStyle;
extern const std::string_view kPageCharts;
extern const std::string_view kPageTimeline;
extern const std::string_view kPageScript;
extern const std::string_view kDashboardMarkup;
extern const std::string_view kDashboardScript;

}  // namespace evenkeel
