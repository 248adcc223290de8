#pragma once

#include "server/recorder.h"

namespace evenkeel {

/// Takes in what attempts have made. The scheduler hears of an attempt's end only once all of that is safe
/// here, so a recorded result always has its output.
class Results {
 public:
  Results(const Context& context, Scheduler& scheduler, Journal& journal, Recorder& recorder,
          AgentSessions& agents)
      : context_(context), scheduler_(scheduler), journal_(journal), recorder_(recorder), agents_(agents) {}

  /// An agent that `resends` can fill gaps. For one that cannot, this throws an Error to have it connect
  /// again.
  void addOutput(const std::string& machine, const message::Output& output, bool resends);
  void take(const std::string& machine, message::Ended ended, bool resends = false);
  /// What that machine's agent must send again.
  std::vector<message::Gap> takeGaps(const std::string& machine);
  /// Whether it has ended, and its files are being put in place.
  [[nodiscard]] bool collecting(AttemptId attempt) const { return collecting_.contains(attempt); }

 private:
  struct Trouble {
    std::set<Stream> gaps;
    int failedWrites = 0;
    std::string fault;  ///< Set when its output is given up.
    Seconds retryAt{};
  };

  bool awaitsOutput(const Attempt& attempt, const message::Ended& ended);
  void finish(const std::string& machine, message::Ended ended);

  const Context& context_;
  Scheduler& scheduler_;
  Journal& journal_;
  Recorder& recorder_;
  AgentSessions& agents_;
  std::map<AttemptId, Trouble> troubles_;
  std::set<AttemptId> collecting_;
};

}  // namespace evenkeel
