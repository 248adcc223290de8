#pragma once

#include <string>

#include "base/domain/load.h"

/// The messages that both commands and agents exchange with the coordinator.
namespace evenkeel::message {

struct Refused {
  std::string cause;
};
/// From another machine's agent: it is leaving. To an agent: exit. To a command: the coordinator is stopping
/// on purpose, so don't start another.
struct Goodbye {};
/// Has the other machines measure their CPUs and links. Gets Done at once; they then send Probed and
/// LinkProbed.
struct Probe {};
/// Gets Done.
struct Probed {
  std::string kind;
  Speeds speeds;
};

}  // namespace evenkeel::message
