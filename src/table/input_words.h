#pragma once

#include <vector>

#include "domain/job.h"
#include "table/table.h"

namespace evenkeel {

/// A cell of BYTES:PATH words.
std::vector<InputFile> inputsAt(const Table& table, std::size_t row, std::size_t column);

}  // namespace evenkeel
