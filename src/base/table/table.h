#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace evenkeel {

/// A CSV table as people save it: any of the usual separators, encodings, line ends and decimal
/// marks, under any title rows. Faults throw an Error that names the file, row and column.
class Table {
 public:
  /// The header is the first row that has the column `key`, or with no key, that is as wide as the last.
  /// With `narrow`, `key` is its only column.
  Table(std::string text, std::string name, std::string_view key, bool narrow = false);
  static Table read(const std::string& path, std::string_view key);

  /// Trimmed and in lower case.
  [[nodiscard]] const std::vector<std::string>& columns() const { return columns_; }
  /// As it was written.
  [[nodiscard]] const std::string& heading(std::size_t column) const { return headings_[column]; }
  [[nodiscard]] std::optional<std::size_t> find(std::string_view column) const;
  [[nodiscard]] std::size_t require(std::string_view column) const;

  [[nodiscard]] std::size_t size() const { return rows_.size(); }
  /// Without the mark that csvCell() puts before what a spreadsheet would take for a formula.
  [[nodiscard]] std::string_view text(std::size_t row, std::size_t column) const;
  /// The same, without the spaces that spreadsheets leave around it.
  [[nodiscard]] std::string_view word(std::size_t row, std::size_t column) const;
  /// Zero or above; empty for an empty cell.
  [[nodiscard]] std::optional<double> number(std::size_t row, std::size_t column) const;

  [[nodiscard]] std::optional<double> signedNumber(std::size_t row, std::size_t column) const;
  [[nodiscard]] bool looksLikeNumber(std::size_t row, std::size_t column) const;
  [[noreturn]] void fail(std::size_t row, std::size_t column, std::string_view problem) const;
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] char separator() const { return separator_; }
  /// As "FILE, row 3".
  [[nodiscard]] std::string placeOf(std::size_t row) const;
  /// As "FILE, row 3, column 'name'".
  [[nodiscard]] std::string placeOf(std::size_t row, std::size_t column) const;

  struct Row {
    std::size_t number = 0;  ///< As a spreadsheet counts.
    std::vector<std::string> cells;
  };

 private:
  void takeHeader(const Row& header);
  void takeRow(Row row);

  std::string name_;
  char separator_ = ',';
  std::vector<std::string> columns_;
  std::vector<std::string> headings_;
  std::vector<Row> rows_;
  /// Whether some cell can only be read with that decimal mark.
  bool decimalPoints_ = false;
  bool decimalCommas_ = false;
};

/// The cells of one record, with all their spaces.
std::vector<std::string> cellsOfRecord(std::string_view record, char separator);

/// Text as one CSV field that no spreadsheet runs as a formula.
std::string csvCell(std::string_view text);

}  // namespace evenkeel
