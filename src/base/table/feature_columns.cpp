#include "base/table/feature_columns.h"

#include "base/domain/text.h"

namespace evenkeel {
namespace {

bool missing(std::string_view cell) {
  return trimmed(cell).empty() || isListed(lowerCased(trimmed(cell)), "na n/a #n/a nan null");
}

}  // namespace

bool holdsNumbers(const Table& table, std::size_t column) {
  std::size_t numbers = 0;
  std::size_t words = 0;
  for (std::size_t row = 0; row < table.size(); ++row) {
    if (!missing(table.text(row, column))) ++(table.looksLikeNumber(row, column) ? numbers : words);
  }
  return numbers >= 9 * words;
}

FeatureValue featureAt(const Table& table, std::size_t row, std::size_t column, bool numeric) {
  FeatureValue value;
  if (missing(table.text(row, column))) return value;
  if (numeric) {
    value.number = table.signedNumber(row, column).value_or(value.number);
  } else {
    value.text = trimmed(table.text(row, column));
  }
  return value;
}

}  // namespace evenkeel
