#pragma once

#include <vector>

#include "base/domain/job.h"
#include "base/table/table.h"

namespace evenkeel {

/// A cell of BYTES:PATH words.
std::vector<InputFile> inputsAt(const Table& table, std::size_t row, std::size_t column);

}  // namespace evenkeel
