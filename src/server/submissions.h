#pragma once

#include "server/admission.h"
#include "server/history.h"
#include "server/machines.h"
#include "server/pruner.h"

namespace evenkeel {

/// Checks new batches and writes them to the record. A long one takes many turns, and is hidden until the
/// last.
class Submissions {
 public:
  struct Parts {
    Scheduler& scheduler;
    Journal& journal;
    JoblogWriter& joblogs;
    Admission& admission;
    Pruner& pruner;
    const History& history;
    const Machines& machines;
    const SharedFolders& folders;
  };

  Submissions(const Context& context, Parts parts) : context_(context), to_(parts) {}

  /// Throws an Error if it is refused at once.
  void submit(const message::Submit& request, std::vector<Job> jobs, const Respond& respond);

 private:
  struct Arrival {
    message::Submit request;
    BatchRecord batch;
    std::vector<Job> jobs;
    std::vector<std::string> hints;
    Respond respond;
    std::size_t written = 0;
  };

  /// Returns hints for the user.
  std::vector<std::string> check(BatchSpec& spec, const std::vector<Job>& jobs) const;
  [[nodiscard]] std::vector<Device> devicesFor(const Needs& needs) const;
  bool advance(Arrival& arrival);
  bool writeSome(Arrival& arrival);
  void accept(const message::Accepted& accepted, const Respond& respond);

  const Context& context_;
  Parts to_;
};

}  // namespace evenkeel
