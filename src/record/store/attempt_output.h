#pragma once

#include "base/system/home.h"
#include "record/store/records.h"

namespace evenkeel {

/// Reads one stream of an attempt, after that of the attempts which it follows. Each part is in a file while
/// its attempt runs, and stays there only if it is large.
class AttemptOutput {
 public:
  AttemptOutput(Records& records, const Home& home, const AttemptRecord& attempt, Stream stream,
                const Disk& disk = systemDisk());

  [[nodiscard]] Bytes size();
  /// Some bytes from there on, and none only at the end.
  std::string read(Bytes offset, Bytes most);

 private:
  struct Part {
    AttemptId attempt;
    std::optional<std::string> text;
  };

  [[nodiscard]] std::string pathOf(const Part& part) const {
    return home_.output(job_, part.attempt, stream_);
  }
  bool inRecord(Part& part);
  Bytes sizeOf(Part& part);

  Records& records_;
  const Home& home_;
  const Disk& disk_;
  JobId job_;
  Stream stream_;
  std::vector<Part> parts_;
};

}  // namespace evenkeel
