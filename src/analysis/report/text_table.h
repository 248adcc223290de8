#pragma once

#include <string>
#include <vector>

namespace evenkeel {

/// Aligned columns for a terminal. Cells are made printable, so users' text cannot steer it.
class TextTable {
 public:
  /// A heading that starts with '>' is for a column that is aligned to the right.
  explicit TextTable(std::vector<std::string> headings);

  void add(std::vector<std::string> cells);
  [[nodiscard]] bool empty() const { return rows_.size() == 1; }
  [[nodiscard]] std::string text() const;

 private:
  std::vector<bool> rightAligned_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace evenkeel
