#pragma once

#include "client/session/job_rows.h"
#include "client/session/linker.h"

namespace evenkeel {

/// Fills a batch that has the options' spec with a job for each row. What a row states replaces the options.
/// With `takesIds`, a row may also come after a job such as "3.7". Throws an Error that names the row.
void addRows(NewBatch& batch, const std::vector<JobRow>& rows, const Arguments& arguments,
             std::uint32_t known, bool takesIds);

}  // namespace evenkeel
