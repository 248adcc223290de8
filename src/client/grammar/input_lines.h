#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/domain/units.h"
#include "base/system/files.h"

namespace evenkeel {

/// Is given the message about an item of input that is left out.
using BadInput = std::function<void(const std::string& fault)>;

/// Fills some of `room`, after waiting up to `patience` for some. At its end, `input` is closed.
std::size_t readWithin(Descriptor& input, const std::string& name, Seconds patience, std::span<char> room);
/// "-" is standard input.
Descriptor openInput(const std::string& path);

/// The items of one source of arguments: all at once, or as its producer writes them.
class InputLines {
 public:
  /// "-" is standard input. It reads all, unless it `mayStream` and the source is still open a fifth of a
  /// second after its first item.
  InputLines(const std::string& path, std::string delimiter, bool mayStream);

  /// Whether take() has given all.
  [[nodiscard]] bool ended() const { return !input_ && taken_ == text_.size(); }
  [[nodiscard]] bool streams() const { return streams_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  /// Up to `most` of those that have arrived, after waiting up to `patience` for one.
  std::vector<std::string> take(std::size_t most, Seconds patience, const BadInput& bad);

 private:
  void gather(const std::string& path, bool mayStream);
  /// Returns what it has added.
  std::string_view readMore(Seconds patience);
  [[nodiscard]] bool inLines() const { return delimiter_ == "\n"; }

  std::string name_;
  std::string delimiter_;
  bool streams_ = false;
  Descriptor input_;  ///< Empty after its end.
  std::string text_;
  std::size_t taken_ = 0;
  std::size_t lines_ = 0;
  bool inOverlongLine_ = false;
};

}  // namespace evenkeel
