#include "base/table/row_names.h"

#include <fmt/format.h>

#include "base/domain/error.h"
#include "base/domain/text.h"

namespace evenkeel {

RowNames::RowNames(std::vector<std::string> names) : names_(std::move(names)) {
  for (std::uint32_t row = 0; row < names_.size(); ++row) {
    if (!names_[row].empty()) rows_.try_emplace(names_[row], row);
  }
}

void RowNames::requireUnique(std::size_t row) const {
  if (!names_[row].empty() && rows_.at(names_[row]) != row)
    throw Error(fmt::format("an earlier row is named '{}' too", printable(names_[row], 60)));
}

std::uint32_t RowNames::before(std::size_t row, const std::string& name) const {
  const auto found = rows_.find(name);
  if (found != rows_.end() && found->second < row) return found->second;
  const std::string shown = printable(name, 60);
  if (found != rows_.end()) {
    throw Error(
        found->second == row
            ? fmt::format("'{}' cannot come after itself", shown)
            : fmt::format("'{}' is a later row; a job comes after earlier rows only, so move it up", shown));
  }
  const std::optional<std::string> nearest = nearestName(name, names_);
  throw Error(fmt::format(
      "no row is named '{}'{}", shown,
      name.find_first_of(",;") != std::string::npos ? "; put spaces between the names, and nothing else"
      : nearest && !nearest->empty() ? fmt::format("; did you mean '{}'?", printable(*nearest, 60))
                                     : ""));
}

}  // namespace evenkeel
