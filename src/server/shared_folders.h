#pragma once

#include "server/recorder.h"

namespace evenkeel {

/// Finds out which machines share a folder, by whether they see a file that was just made in it.
class SharedFolders {
 public:
  SharedFolders(const Context& context, Scheduler& scheduler, Recorder& recorder, AgentSessions& agents)
      : context_(context), scheduler_(scheduler), recorder_(recorder), agents_(agents) {}

  /// What was known of the machine is forgotten, and it is asked about the folders of all unfinished batches.
  void welcome(const std::string& machine);
  /// Asks those that have not said, as for a batch that had ended when they came.
  void askAbout(const Needs& needs);
  void hear(const std::string& machine, const message::CheckFolder& answer);
  /// With no fault, it is shared.
  void learn(const std::string& machine, const std::string& folder, const std::string& fault);
  /// Asks the machines if need be. Returns whether the batch need wait for no answer.
  bool known(const message::Submit& request);
  /// Gives up on machines that have been silent, and removes the files that are done with.
  void tidy();
  void abandonProofs();

  [[nodiscard]] std::optional<std::string> machinesLeftOut(const Needs& needs) const;

 private:
  struct Proof {
    std::string file;
    Seconds asked{};
    std::set<std::string> machines;
  };

  void ask(const std::string& machine, const std::string& folder);

  const Context& context_;
  Scheduler& scheduler_;
  Recorder& recorder_;
  AgentSessions& agents_;
  std::map<std::string, Proof> proofs_;
  std::set<std::string> tokensAsked_;
  /// By machine, and then by folder.
  std::map<std::string, std::map<std::string, std::string>> faults_;
};

}  // namespace evenkeel
