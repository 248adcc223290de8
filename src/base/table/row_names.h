#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

namespace evenkeel {

/// The names of a list's rows, by which later rows say what they come after.
class RowNames {
 public:
  /// One for each row, and empty where it has none.
  explicit RowNames(std::vector<std::string> names);

  /// Throws an Error if an earlier row has the name of that one.
  void requireUnique(std::size_t row) const;
  [[nodiscard]] bool has(const std::string& name) const { return rows_.contains(name); }
  /// Throws an Error unless a row before that one has the name.
  [[nodiscard]] std::uint32_t before(std::size_t row, const std::string& name) const;

 private:
  std::vector<std::string> names_;
  std::unordered_map<std::string, std::uint32_t> rows_;
};

}  // namespace evenkeel
