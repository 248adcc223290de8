#include "analysis/report/text_table.h"

#include <algorithm>
#include <numeric>

#include "base/domain/text.h"

namespace evenkeel {
namespace {

constexpr std::size_t kLongestCell = 200;

std::size_t characters(const std::string& text) {
  return static_cast<std::size_t>(
      std::count_if(text.begin(), text.end(), [](char c) { return (c & 0xC0) != 0x80; }));
}

std::string cutTo(std::string text, std::size_t width) {
  if (characters(text) <= width) return text;
  for (std::size_t excess = characters(text) - width + std::min<std::size_t>(3, width); excess > 0;
       text.pop_back())
    excess -= (text.back() & 0xC0) != 0x80 ? 1 : 0;
  return text + std::string(std::min<std::size_t>(3, width), '.');
}

}  // namespace

TextTable::TextTable(std::vector<std::string> headings) {
  for (std::string& heading : headings) {
    rightAligned_.push_back(heading.starts_with('>'));
    if (rightAligned_.back()) heading.erase(0, 1);
    optional_.push_back(heading.ends_with('?'));
    if (optional_.back()) heading.pop_back();
  }
  add(std::move(headings));
}

void TextTable::add(std::vector<std::string> cells) {
  cells.resize(rightAligned_.size());
  for (std::string& cell : cells) cell = printable(cell, kLongestCell);
  rows_.push_back(std::move(cells));
}

std::vector<std::size_t> TextTable::widthsWithin(std::size_t width) const {
  std::vector<std::size_t> widths(rightAligned_.size());
  std::vector<bool> used(widths.size());
  for (const auto& row : rows_) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], characters(row[column]));
      used[column] = used[column] || (&row != rows_.data() && !row[column].empty());
    }
  }
  const auto tooWide = [&] {
    return std::accumulate(widths.begin(), widths.end(), std::size_t{0},
                           [](std::size_t sum, std::size_t own) { return own == 0 ? sum : sum + own + 2; }) -
               2 >
           width;
  };
  const auto narrowTo = [&](std::size_t least) {
    for (auto widest = widths.begin();
         tooWide() && *(widest = std::max_element(widths.begin(), widths.end())) > least;)
      --*widest;
  };
  if (!tooWide()) return widths;
  for (std::size_t column = 0; column < widths.size(); ++column) widths[column] *= used[column] ? 1 : 0;
  narrowTo(28);
  for (std::size_t column = widths.size(); column-- > 0 && tooWide();)
    widths[column] *= optional_[column] ? 0 : 1;
  narrowTo(6);
  return widths;
}

std::string TextTable::text(std::size_t width) const {
  const std::vector<std::size_t> widths = widthsWithin(width);
  std::string text;
  for (const auto& row : rows_) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      if (widths[column] == 0) continue;
      const std::string cell = cutTo(row[column], widths[column]);
      const std::string padding(widths[column] - characters(cell), ' ');
      line += (rightAligned_[column] ? padding + cell : cell + padding) + "  ";
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

std::string clipped(const std::string& text, std::size_t columns, std::size_t rows) {
  std::vector<std::string> lines = split(text, '\n');
  lines.pop_back();
  if (const std::size_t count = lines.size(); count > rows) {
    lines.resize(rows - 1);
    lines.push_back("and " + counted(count - lines.size(), "more line"));
  }
  std::string kept;
  for (const std::string& line : lines) kept += cutTo(line, columns) + '\n';
  return kept;
}

}  // namespace evenkeel
