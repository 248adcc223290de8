#pragma once

#include <array>

#include "base/system/disk.h"
#include "base/system/home.h"
#include "protocol/messages/keeper_messages.h"

namespace evenkeel {

/// Keeps what an attempt prints. While that is little it stays in memory, and goes to the record with the
/// result. Otherwise it goes to files, which are made only if there is output.
class CapturedOutput {
 public:
  CapturedOutput(Disk& disk, const Home& home, const message::Launch& launch);

  void append(Stream stream, std::string_view text);
  /// Writes it to the files from now on, where it can be watched.
  void show();
  /// For when more may come after the attempt's end.
  void keepInFiles();

  /// The disk is full. The caller should read no more, so that the job waits, and call show() now and then.
  [[nodiscard]] bool stalled() const;
  [[nodiscard]] bool hidden() const { return !shown_ && total() > Bytes{}; }
  /// Why some is lost for good, if it is.
  [[nodiscard]] const std::string& fault() const { return fault_; }

  /// The end of each stream.
  [[nodiscard]] const OutputText& lastWords() const { return lastWords_; }
  /// Adds the sizes, and the text if it is small. If any of it is not safe, the job has not succeeded.
  void complete(message::Ended& ended);

 private:
  struct Part {
    std::string path;
    Bytes written;
    std::string unwritten;
    [[nodiscard]] Bytes size() const { return written + Bytes{unwritten.size()}; }
  };

  [[nodiscard]] Bytes total() const { return parts_[0].size() + parts_[1].size(); }

  Disk& disk_;
  Bytes inlineLimit_;
  bool syncs_;
  std::array<Part, 2> parts_;
  std::optional<OutputText> text_ = OutputText{};
  OutputText lastWords_;
  bool shown_ = false;
  std::string fault_;
};

}  // namespace evenkeel
