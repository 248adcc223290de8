#pragma once

#include <span>

#include "engine/policies/plan/draft.h"

namespace evenkeel {

/// Whether to keep only how many jobs `assignment` gives each pool, and take the jobs as they were listed.
/// People expect that order, so another must be worth it. `order` is the one that was planned.
bool inputOrderWillDo(const Draft& draft, const Assignment& assignment, std::span<const std::size_t> order);

}  // namespace evenkeel
