#pragma once

#include "analysis/report/json.h"
#include "client/session/batch_options.h"

namespace evenkeel {

/// One job, as --from and the API give it.
struct JobRow {
  std::string place;  ///< For messages.
  std::string command;
  std::string label;  ///< If it is set, it stands for the command to people and to the learner.
  std::string name;
  std::vector<std::string> after;
  std::vector<std::string> on;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  StatedAmounts amounts;
};

/// CSV or JSON Lines. Throws an Error that names the row.
std::vector<JobRow> readJobRows(const std::string& path);
/// From a JSON object.
JobRow jobRowOf(std::string_view json, std::string place);

}  // namespace evenkeel
