#pragma once

#include "engine/scheduler/world.h"

/// --delay, --load, --memfree and --timeout N%.
namespace evenkeel {

/// What keeps the batch from starting a job on that machine just now, if anything does.
std::optional<std::string_view> pacingAgainst(const World& world, const Batch& batch, const Machine& host);
/// When that is worth asking again.
Seconds nextPacedStart(const World& world, const Batch& batch);
/// Brings its relative timeout up to date.
void noteSuccess(Batch& batch, Seconds elapsed);

}  // namespace evenkeel
