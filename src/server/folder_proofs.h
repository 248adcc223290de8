#pragma once

#include <map>
#include <set>

#include "protocol/messages/messages.h"

namespace evenkeel {

/// Finds out which machines share a folder, by whether they see a file that was just made in it.
class FolderProofs {
 public:
  ~FolderProofs();

  /// The question to send. Throws an Error if no file can be made there.
  message::CheckFolder ask(const std::string& machine, const std::string& folder);
  /// Returns whether that was asked.
  bool answer(const std::string& machine, const message::CheckFolder& answer);
  /// Gives up on machines that have been silent, and removes the files that are done with.
  void tidy();

  /// Whether answers are still worth a moment's wait.
  [[nodiscard]] bool fresh(const std::string& folder) const;
  [[nodiscard]] bool awaits(const std::string& machine, const std::string& folder) const;

 private:
  struct Proof {
    std::string file;
    Seconds asked{};
    std::set<std::string> machines;
  };

  std::map<std::string, Proof> open_;
};

}  // namespace evenkeel
