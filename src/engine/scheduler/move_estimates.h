#pragma once

#include "engine/scheduler/world.h"

namespace evenkeel {

/// Whether a policy may move it: it can be moved, and is neither pinned, nor leaving, nor stuck.
bool freeToMove(const World& world, const Attempt& attempt);

/// What the attempt would hold there, if it could go there now. Unlike hasRoom(), it ignores -j and --on.
std::optional<Holding> roomForMove(const World& world, const Attempt& attempt, DeviceId device);

/// The time that the attempt's job has left in each of its batch's pools.
std::vector<Seconds> remainingByPool(const World& world, const Attempt& attempt);

/// For how long the job would stand still. `memory` is its own, where known.
Seconds costOfMove(const World& world, const Batch& batch, std::optional<Bytes> memory, DeviceId from,
                   DeviceId to);
Seconds costOfMove(const World& world, const Attempt& attempt, DeviceId to);

/// The job's predicted time on a kind, when idle.
Seconds wholeTimeOn(const World& world, const Attempt& attempt, std::string_view kind);
/// What the segments that it follows would have taken on a kind, by those predictions.
Seconds segmentsTimeOn(const World& world, const Attempt& attempt, std::string_view kind);

Instructions countedIn(const std::vector<Segment>& segments);
/// Counted instructions a second over the segments on that kind, if there is enough to tell.
std::optional<double> rateOn(const std::vector<Segment>& segments, std::string_view kind);
/// The job's segments, and the attempt as one more.
std::vector<Segment> segmentsWith(const World& world, const Attempt& attempt, Seconds elapsed,
                                  Instructions counted);

}  // namespace evenkeel
