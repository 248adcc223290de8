#include "base/table/table.h"

#include <csv.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/domain/error.h"
#include "base/domain/quantities.h"
#include "base/domain/text.h"
#include "base/system/text_file.h"

namespace evenkeel {
namespace {

constexpr std::string_view kFormulaStarts = "=+-@\t\r'";
/// The header is looked for in this much of the file.
constexpr std::size_t kHeadBytes = 256 << 10;
constexpr std::string_view kDigits = "0123456789";

struct Parsed {
  std::vector<Table::Row> rows{{.number = 1}};
  bool openQuote = false;
};

Parsed parseRows(std::string_view text, char separator, bool keepsSpaces = false) {
  Parsed parsed;
  const auto addCell = [](void* data, std::size_t size, void* into) {
    static_cast<Parsed*>(into)->rows.back().cells.emplace_back(
        size == 0 ? "" : static_cast<const char*>(data), size);
  };
  const auto endRow = [](int /*terminator*/, void* into) {
    std::vector<Table::Row>& rows = static_cast<Parsed*>(into)->rows;
    rows.push_back({.number = rows.size() + 1});
  };
  csv_parser parser{};
  // Not strict, because commands typed into a table have quotes in the middle of unquoted cells.
  csv_init(&parser, CSV_REPALL_NL);
  csv_set_delim(&parser, static_cast<unsigned char>(separator));
  csv_set_blk_size(&parser, 1 << 16);
  if (keepsSpaces) csv_set_space_func(&parser, [](unsigned char) { return 0; });
  csv_parse(&parser, text.data(), text.size(), addCell, endRow, &parsed);
  csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI);
  parsed.openQuote = csv_fini(&parser, addCell, endRow, &parsed) != 0;
  csv_free(&parser);
  return parsed;
}

/// Spreadsheets and web pages leave no-break spaces around cells.
std::string_view bare(std::string_view cell) {
  constexpr std::string_view kNoBreak = "\xC2\xA0";
  for (cell = trimmed(cell); cell.starts_with(kNoBreak);) cell = trimmed(cell.substr(kNoBreak.size()));
  while (cell.ends_with(kNoBreak)) cell = trimmed(cell.substr(0, cell.size() - kNoBreak.size()));
  return cell;
}

std::string columnName(std::string_view cell) {
  std::vector<std::string> parts = split(lowerCased(cell), ':');
  for (std::string& part : parts) part = std::string(bare(part));
  return join(parts, ":");
}

bool blank(const Table::Row& row) {
  return std::all_of(row.cells.begin(), row.cells.end(),
                     [](const std::string& cell) { return bare(cell).empty(); });
}

std::size_t filledWidth(const Table::Row& row) {
  std::size_t width = row.cells.size();
  while (width > 0 && bare(row.cells[width - 1]).empty()) --width;
  return width;
}

/// With no key to look for, it is the separator that splits the most rows. Commas may be decimal, and come
/// last.
char likeliestSeparator(std::string_view head, const std::string& name) {
  std::pair<std::ptrdiff_t, char> best{1, 0};
  for (const char separator : {';', '\t', '|', ','}) {
    const std::vector<Table::Row> rows = parseRows(head, separator).rows;
    const auto count =
        std::count_if(rows.begin(), rows.end(), [](const Table::Row& row) { return filledWidth(row) > 1; });
    if (count > best.first) best = {count, separator};
  }
  if (best.second == 0)
    throw Error(name + " needs a header row and a row of data, each of at least two cells");
  return best.second;
}

std::vector<Table::Row>::iterator findHeader(std::vector<Table::Row>& rows, std::string_view key,
                                             bool narrow) {
  if (key.empty()) {
    const auto last = std::find_if_not(rows.rbegin(), rows.rend(), blank);
    const std::size_t needed = last == rows.rend() ? 2 : std::max<std::size_t>(filledWidth(*last), 2);
    return std::find_if(rows.begin(), rows.end(),
                        [&](const Table::Row& row) { return filledWidth(row) >= needed; });
  }
  return std::find_if(rows.begin(), rows.end(), [&](const Table::Row& row) {
    const auto filled = std::count_if(row.cells.begin(), row.cells.end(),
                                      [](const std::string& cell) { return !bare(cell).empty(); });
    return (narrow ? filled == 1 : filled > 1) &&
           std::any_of(row.cells.begin(), row.cells.end(),
                       [&](const std::string& cell) { return columnName(cell) == key; });
  });
}

char findSeparator(std::string_view head, const std::string& name, std::string_view key, bool narrow) {
  if (key.empty()) return likeliestSeparator(head, name);
  std::vector<std::string> seen;
  for (const char separator : {',', ';', '\t', '|'}) {
    std::vector<Table::Row> rows = parseRows(head, separator).rows;
    if (findHeader(rows, key, narrow) != rows.end()) return separator;
    for (std::size_t row = 0; row < std::min<std::size_t>(rows.size(), 8); ++row) {
      for (const std::string& cell : rows[row].cells) seen.push_back(columnName(cell.substr(0, 40)));
    }
  }
  const auto nearest = nearestName(key, seen);
  const std::string hint =
      nearest && *nearest != key ? fmt::format("; is '{}' misspelt?", printable(*nearest)) : "";
  throw Error(
      fmt::format("{}: cannot find a header row with '{}' and at least one more column{}", name, key, hint));
}

/// Rows end as the header does. A CR inside a cell of a file with plain line ends is left alone.
std::string withPlainLineEnds(std::string text) {
  const std::size_t firstEnd = text.find_first_of("\r\n");
  if (firstEnd == std::string::npos || text[firstEnd] == '\n') return text;
  std::size_t kept = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '\r' || text[at + 1] != '\n') text[kept++] = text[at];
  }
  text.resize(kept);
  return text;
}

std::string_view withoutSign(std::string_view cell) {
  return cell.substr(cell.starts_with('-') || cell.starts_with('+') ? 1 : 0);
}

/// "1,234" and "12.500" could be a decimal or a whole number with its thousands marked.
bool mayBeThousands(std::string_view cell) {
  cell = withoutSign(cell);
  const std::size_t mark = cell.find_first_not_of(kDigits);
  return mark >= 1 && mark <= 3 && cell[0] != '0' && cell.size() == mark + 4 &&
         (cell[mark] == '.' || cell[mark] == ',') &&
         cell.find_first_not_of(kDigits, mark + 1) == std::string_view::npos;
}

/// Many locales set thousands apart with a space of some kind.
std::string withoutGroupSpaces(std::string_view cell) {
  std::string text(cell);
  for (const std::string_view space : {" ", "\xC2\xA0", "\xE2\x80\xAF"}) {
    for (std::size_t at = text.find(space); at != std::string::npos; at = text.find(space, at + 1)) {
      const std::size_t group = at + space.size();
      if (at > 0 && std::min(text.find_first_not_of(kDigits, group), text.size()) == group + 3)
        text.erase(at, space.size());
    }
  }
  return text;
}

/// Reads a number with that decimal mark, whose whole part may be in groups of three.
std::optional<double> readNumber(std::string_view cell, char mark) {
  const char groupMark = mark == '.' ? ',' : '.';
  const std::size_t wholeEnd = std::min(cell.find(mark), cell.size());
  const std::vector<std::string> groups = split(cell.substr(0, wholeEnd), groupMark);
  const std::string_view lead = withoutSign(groups[0]);
  if (groups.size() > 1 && (lead.empty() || lead.size() > 3 || lead[0] == '0')) return std::nullopt;
  if (std::any_of(groups.begin() + 1, groups.end(), [](const std::string& g) {
        return g.size() != 3 || g.find_first_not_of(kDigits) != std::string::npos;
      })) {
    return std::nullopt;
  }
  return toNumber(join(groups, "") +
                  (wholeEnd < cell.size() ? "." + std::string(cell.substr(wholeEnd + 1)) : ""));
}

}  // namespace

Table Table::read(const std::string& path, std::string_view key) {
  return {readText(path), path == "-" ? "standard input" : printable(path), key};
}

Table::Table(std::string text, std::string name, std::string_view key, bool narrow) : name_(std::move(name)) {
  text = withPlainLineEnds(withoutByteOrderMark(std::move(text)));
  if (text.find('\0') != std::string::npos)
    throw Error(name_ + " is not a text file; save it as CSV in UTF-8");
  if (trimmed(text).empty()) throw Error(name_ + " is empty");
  separator_ = findSeparator(std::string_view(text).substr(0, kHeadBytes), name_, key, narrow);
  Parsed parsed = parseRows(text, separator_);
  if (parsed.openQuote)
    throw Error(fmt::format("{}, row {}: a quote is never closed", name_, parsed.rows.size()));
  const auto header = findHeader(parsed.rows, key, narrow);
  if (header == parsed.rows.end()) throw Error(name_ + " has no header row");
  takeHeader(*header);
  for (auto row = header + 1; row != parsed.rows.end(); ++row) {
    if (!blank(*row)) takeRow(std::move(*row));
  }
}

void Table::takeHeader(const Row& header) {
  for (const std::string& cell : header.cells) {
    std::string column = columnName(cell);
    if (!column.empty() && find(column))
      throw Error(fmt::format("{}, row {}: the column '{}' is there twice", name_, header.number,
                              printable(column, 60)));
    columns_.push_back(std::move(column));
    headings_.emplace_back(bare(cell));
  }
  while (columns_.back().empty()) columns_.pop_back();
}

void Table::takeRow(Row row) {
  while (row.cells.size() > columns_.size() && bare(row.cells.back()).empty()) row.cells.pop_back();
  if (row.cells.size() != columns_.size()) {
    const bool over = row.cells.size() > columns_.size();
    throw Error(fmt::format(
        "{}, row {}, column {}: the row has {} and the header {}{}", name_, row.number,
        over ? std::to_string(columns_.size() + 1) : "'" + printable(columns_[row.cells.size()], 60) + "'",
        counted(row.cells.size(), "cell"), columns_.size(),
        over ? "; quote any cell that holds the separator" : ""));
  }
  for (const std::string& cell : row.cells) {
    const std::size_t mark = cell.find_last_of(".,");
    if (mark == std::string::npos) continue;
    bool& evidence = cell[mark] == '.' ? decimalPoints_ : decimalCommas_;
    evidence = evidence || (!mayBeThousands(bare(cell)) && readNumber(bare(cell), cell[mark]));
  }
  rows_.push_back(std::move(row));
}

std::optional<std::size_t> Table::find(std::string_view column) const {
  const auto found = std::find(columns_.begin(), columns_.end(), column);
  return found == columns_.end() ? std::nullopt : std::optional<std::size_t>(found - columns_.begin());
}

std::size_t Table::require(std::string_view column) const {
  if (const auto found = find(column)) return *found;
  const auto nearest = nearestName(column, columns_);
  throw Error(fmt::format("{} has no column '{}'{}", name_, column,
                          nearest ? fmt::format("; is '{}' misspelt?", printable(*nearest)) : ""));
}

std::string_view Table::text(std::size_t row, std::size_t column) const {
  const std::string_view cell = rows_[row].cells[column];
  const bool marked =
      cell.size() > 1 && cell[0] == '\'' && kFormulaStarts.find(cell[1]) != std::string_view::npos;
  return marked ? cell.substr(1) : cell;
}

std::string_view Table::word(std::size_t row, std::size_t column) const { return bare(text(row, column)); }

bool Table::looksLikeNumber(std::size_t row, std::size_t column) const {
  const std::string cell = withoutGroupSpaces(bare(rows_[row].cells[column]));
  return readNumber(cell, '.') || readNumber(cell, ',');
}

std::optional<double> Table::number(std::size_t row, std::size_t column) const {
  const auto value = signedNumber(row, column);
  if (value.value_or(0) < 0)
    fail(row, column, fmt::format("'{}' is negative", bare(rows_[row].cells[column])));
  return value;
}

std::optional<double> Table::signedNumber(std::size_t row, std::size_t column) const {
  const std::string cell = withoutGroupSpaces(bare(rows_[row].cells[column]));
  if (cell.empty()) return std::nullopt;
  const bool commas = decimalCommas_ || (separator_ == ';' && !decimalPoints_);
  const bool points = decimalPoints_ || !commas;
  if (mayBeThousands(cell) && (cell.find(',') != std::string_view::npos ? points : commas)) {
    fail(row, column,
         fmt::format("'{}' is ambiguous: its mark may be a decimal mark or a thousands mark", cell));
  }
  auto value = readNumber(cell, commas ? ',' : '.');
  if (!value) value = readNumber(cell, commas ? '.' : ',');
  if (!value) fail(row, column, fmt::format("'{}' is not a number", printable(cell, 40)));

  return value;
}

std::string Table::placeOf(std::size_t row) const {
  return fmt::format("{}, row {}", name_, rows_[row].number);
}

std::string Table::placeOf(std::size_t row, std::size_t column) const {
  return fmt::format("{}, row {}, column '{}'", name_, rows_[row].number, printable(columns_[column], 60));
}

void Table::fail(std::size_t row, std::size_t column, std::string_view problem) const {
  throw Error(fmt::format("{}: {}", placeOf(row, column), problem));
}

std::vector<std::string> cellsOfRecord(std::string_view record, char separator) {
  std::vector<std::string> cells = std::move(parseRows(record, separator, true).rows[0].cells);
  if (cells.empty()) cells.emplace_back();
  return cells;
}

std::string csvCell(std::string_view text) {
  const bool marked = !text.empty() && kFormulaStarts.find(text[0]) != std::string_view::npos;
  if (!marked && text.find_first_of(",;\"\t\r\n") == std::string_view::npos && trimmed(text) == text)
    return std::string(text);
  std::string cell = marked ? "\"'" : "\"";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

}  // namespace evenkeel
