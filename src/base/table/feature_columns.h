#pragma once

#include "base/domain/features.h"
#include "base/table/table.h"

namespace evenkeel {

/// Whether nearly all of the column's cells are numbers. The others are then mistakes, not words.
bool holdsNumbers(const Table& table, std::size_t column);

/// Empty cells, and the usual spellings of "not available", are missing values. Numbers may be negative.
FeatureValue featureAt(const Table& table, std::size_t row, std::size_t column, bool numeric);

}  // namespace evenkeel
