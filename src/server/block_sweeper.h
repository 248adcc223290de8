#pragma once

#include <set>

#include "engine/scheduler/world.h"
#include "server/context.h"
#include "server/journal.h"

namespace evenkeel {

/// Call it before the scheduler hears of the attempt's end. The action is for once it has: it removes the
/// job's block of --pipe, unless another try or a `retry` may want it.
Loop::Action removalOfBlock(const Context& context, Journal& journal, const World& world,
                            const Attempt& attempt, bool succeeded);

/// Removes the blocks that no unfinished batch and no running command has, but for the latest `spared`
/// folders.
void sweepBlocks(const Context& context, const World& world, std::size_t spared);

}  // namespace evenkeel
