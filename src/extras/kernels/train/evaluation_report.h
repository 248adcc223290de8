#pragma once

#include <string_view>

#include "analysis/report/json.h"
#include "extras/kernels/train/evaluation.h"

namespace evenkeel {

Json scoreJson(const Score& score);
Json evaluationJson(const Evaluation& evaluation);
std::string evaluationText(const Evaluation& evaluation);
/// One HTML file with the tables, correlations, importances and predicted against actual.
std::string evaluationPage(const Dataset& data, const Evaluation& evaluation);

/// The files of train/page, built in.
extern const std::string_view kModelMarkup;
extern const std::string_view kModelScript;

}  // namespace evenkeel
