#pragma once

#include "client/grammar/replacement_strings.h"

namespace evenkeel {

/// {} first, and then {.} {/} {//} {/.} {#} {%}.
std::vector<Spelling> usualStrings();
/// Those of --plus, for a batch with that many slots.
std::vector<Spelling> plusStrings(int slots);

}  // namespace evenkeel
