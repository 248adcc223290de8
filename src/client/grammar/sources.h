#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/grammar/input_lines.h"

namespace evenkeel {

struct InputOptions {
  std::vector<std::string> files;  ///< -a
  bool nullSeparated = false;
  std::optional<std::string> columnSeparator;
  bool header = false;
  bool mayStream = false;  ///< The first source need not have ended.
};

/// GNU parallel's input sources, combined: every record is a list of arguments.
class Sources {
 public:
  /// `words` are those from the first ::: or :::: on. With no source at all, standard input is read.
  Sources(const std::vector<std::string>& words, const InputOptions& options);
  static bool isSeparator(const std::string& word);

  /// Whether the records that it has now are not all.
  [[nodiscard]] bool streams() const { return stream_.has_value(); }
  [[nodiscard]] bool ended() const { return !stream_ || stream_->ended(); }
  /// Replaces the records of a stream with about that many of the next ones.
  void advance(std::size_t most, Seconds patience, const BadInput& bad);
  /// As a real number, since a product can be far past the limit.
  [[nodiscard]] double count() const;
  void appendRecord(std::size_t index, std::vector<std::string>& arguments) const;
  /// The names that --header gives to the positions.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

 private:
  class Splitter;
  /// Sources joined by :::+ advance together.
  using Group = std::vector<std::vector<std::string>>;

  void add(std::vector<std::string> lines, bool linked, bool header);
  void addFile(const std::string& path, bool linked, const InputOptions& options, bool mayStream);
  static std::size_t lengthOf(const Group& group);

  std::vector<Group> groups_;
  std::optional<InputLines> stream_;
  std::vector<std::string> names_;
  std::shared_ptr<const Splitter> splitter_;
};

}  // namespace evenkeel
