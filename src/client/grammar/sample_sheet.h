#pragma once

#include <functional>
#include <string>
#include <vector>

namespace evenkeel {

/// What --table reads.
struct SampleSheet {
  std::vector<std::string> names;
  std::vector<std::string> rows;  ///< Each has a NUL between its cells.
};

/// `names` are the columns that the command names, by which the header is found. Throws an Error if the
/// sheet has none of them, or could be misread.
SampleSheet readSampleSheet(const std::string& path, const std::vector<std::string>& names,
                            const std::function<void(std::string_view)>& warn);

/// What to say of a {NAME} that is none of the columns.
std::string unknownColumn(const std::string& name, const std::vector<std::string>& columns);

}  // namespace evenkeel
