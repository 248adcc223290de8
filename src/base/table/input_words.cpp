#include "base/table/input_words.h"

#include "base/domain/quantities.h"
#include "base/domain/shell_words.h"
#include "base/system/files.h"

namespace evenkeel {

std::vector<InputFile> inputsAt(const Table& table, std::size_t row, std::size_t column) {
  std::vector<InputFile> inputs;
  for (const std::string& word : commandWords(table.text(row, column), kAnySize)) {
    const std::size_t colon = word.find(':');
    const auto size = toNumber(word.substr(0, colon));
    if (colon == std::string::npos || !size || *size < 0 || *size > 1e18)
      table.fail(row, column, "each input must be written BYTES:PATH");
    inputs.push_back({word.substr(colon + 1), {static_cast<std::uint64_t>(*size)}});
  }
  return inputs;
}

}  // namespace evenkeel
