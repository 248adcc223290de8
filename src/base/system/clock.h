#pragma once

#include "base/domain/units.h"

namespace evenkeel {

/// The date at the first call, advanced steadily since, so that setting the clock upsets nothing.
Instant currentTime();
/// Stands still while the machine is suspended, as jobs do.
Seconds awakeTime();
/// Goes on while the machine is suspended, as other machines' clocks do.
Seconds timeSinceBoot();
void sleepFor(Seconds time);

}  // namespace evenkeel
