#include "base/domain/error.h"
#include "base/system/clock.h"
#include "cli/subcommands.h"
#include "client/session/client.h"
#include "client/session/console.h"

namespace evenkeel {
namespace {

int move(const Arguments& arguments) {
  arguments.expectWords(2, 2);
  Client client;
  const JobId job = client.target(arguments.words()[0]);
  if (job.number == 0 || arguments.words()[1].empty())
    throw Error("move takes a job and a device, as in 'evenkeel move 3.7 k80-0'");
  auto progress = client.ask<message::MoveProgress>(message::Move{job, arguments.words()[1]});
  // The pause grows slowly, so that the end of a move is seen about a hundredth of its time late.
  for (Seconds pause{0.005}; !progress.ended; pause = std::min(pause * 1.01, Seconds{0.5})) {
    sleepFor(pause);
    progress = client.ask<message::MoveProgress>(message::Move{job});
  }
  tell(progress.summary);
  return 0;
}

}  // namespace

Subcommand moveCommand() {
  return {"move",
          "JOB DEVICE",
          "Move a job to another device, and keep it there.\n"
          "A running job goes on from where it was if it is a program from 'evenkeel cc' or has "
          "--checkpoint-signal.\n"
          "With --restartable it starts afresh. A kind or a machine stands for its emptiest device.",
          "evenkeel move 3.7 board-0",
          {},
          move};
}

}  // namespace evenkeel
