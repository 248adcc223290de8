#pragma once

#include <cstddef>

#include "base/domain/units.h"

namespace evenkeel {

/// The size of the files under an open folder. Where that would take more than about `steps` calls to the
/// file system, it is estimated from an even sample. Links to files count, and links to folders don't.
Bytes sizeOfFolder(int folder, std::size_t steps);

}  // namespace evenkeel
