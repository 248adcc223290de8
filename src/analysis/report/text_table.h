#pragma once

#include <string>
#include <vector>

namespace evenkeel {

/// Aligned columns for a terminal. Cells are made printable, so users' text cannot steer it.
class TextTable {
 public:
  /// A heading that starts with '>' is for a column that is aligned to the right. One that ends with '?' is
  /// for a column that may be left out.
  explicit TextTable(std::vector<std::string> headings);

  void add(std::vector<std::string> cells);
  [[nodiscard]] bool empty() const { return rows_.size() == 1; }
  /// To fit `width`, it leaves out empty columns, cuts long cells, and leaves out those that may be.
  [[nodiscard]] std::string text(std::size_t width = std::string::npos) const;

 private:
  /// Zero for a column that is left out.
  [[nodiscard]] std::vector<std::size_t> widthsWithin(std::size_t width) const;

  std::vector<bool> rightAligned_;
  std::vector<bool> optional_;
  std::vector<std::vector<std::string>> rows_;
};

/// Cuts each line to that many characters, and says how many lines beyond `rows` are left out.
std::string clipped(const std::string& text, std::size_t columns, std::size_t rows);

}  // namespace evenkeel
