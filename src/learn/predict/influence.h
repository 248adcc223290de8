#pragma once

#include <functional>

#include "base/domain/explanation.h"
#include "learn/predict/familiarity.h"

namespace evenkeel {

/// Finds how much each part of a command matters, by giving it the other values that it has had and
/// asking `logTimeOf` again.
std::vector<Explanation::Part> influencesOn(const CommandShape& shape, const Familiarity& familiarity,
                                            const std::function<double(const CommandShape&)>& logTimeOf);

}  // namespace evenkeel
