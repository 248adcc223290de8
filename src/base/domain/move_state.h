#pragma once

#include <string>
#include <vector>

#include "base/domain/ids.h"
#include "base/domain/units.h"

namespace evenkeel {

/// An attempt that ended in a checkpoint.
struct Segment {
  AttemptId attempt;
  std::string device;
  std::string kind;
  Seconds elapsed{};
  Instructions counted;  ///< In this segment alone; zero unless the program counts them.
};

/// What a job that is moved takes from one attempt to the next.
struct MoveState {
  std::vector<Segment> segments;  ///< The last one's checkpoint is the job's.
  std::string pinnedTo;
  int failedMoves = 0;  ///< Attempts that died while moving, since the last checkpoint.
  std::string fault;    ///< Why the latest move failed.
  bool used = false;    ///< An attempt has gone on from its checkpoint, and come to nothing.

  [[nodiscard]] bool empty() const {
    return segments.empty() && pinnedTo.empty() && failedMoves == 0 && fault.empty();
  }
};

/// How a running attempt is getting on.
struct Pace {
  Seconds elapsed{};
  Instructions counted;  ///< As in AttemptResult.
  double rate = 0;       ///< Instructions a second lately, by the processor's counter if it has one.
  Bytes memory;
};

/// One job's counted instructions a second, on two kinds.
struct PaceExample {
  static constexpr std::size_t kKept = 512;

  std::string from;
  std::string to;
  double rateFrom = 0;
  double rateTo = 0;
};

}  // namespace evenkeel
