#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace evenkeel {

struct FilterOptions {
  bool skipsFirst = false;
  bool skipsBlank = false;
  bool paragraphs = false;      ///< -d '': items lie between blank lines.
  bool continuesLines = false;  ///< -L
  bool joinsQuoted = false;     ///< --csv
  std::optional<std::string> endMark;
};

/// Leaves out or joins the items of one source, as they come.
class ItemFilter {
 public:
  /// Is told of an item that is blank or ends in white space, and its number.
  using Doubt = std::function<void(const std::string& item, std::size_t number)>;

  ItemFilter(FilterOptions options, Doubt doubt) : options_(std::move(options)), doubt_(std::move(doubt)) {}

  /// `last` if no more will come.
  std::vector<std::string> pass(std::vector<std::string> items, bool last);
  [[nodiscard]] bool sawEndMark() const { return ended_; }

 private:
  /// Returns whether `item` is whole, after putting before it what it goes on with.
  bool complete(std::string& item);

  FilterOptions options_;
  Doubt doubt_;
  std::optional<std::string> begun_;
  std::size_t seen_ = 0;
  bool ended_ = false;
};

}  // namespace evenkeel
