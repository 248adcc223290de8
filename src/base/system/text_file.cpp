#include "base/system/text_file.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/domain/error.h"
#include "base/domain/text.h"
#include "base/system/files.h"

namespace evenkeel {

std::string readText(const std::string& path, const LineLimits& most) {
  const std::string name = path == "-" ? "standard input" : printable(path);
  std::size_t ends = 0;
  std::size_t returns = 0;
  std::size_t unended = 0;
  return readFile(path, limits::kBatchBytes, [&](std::string_view piece) {
    const std::size_t before = ends + returns;
    ends += static_cast<std::size_t>(std::count(piece.begin(), piece.end(), most.endedByNul ? '\0' : '\n'));
    // A carriage return ends lines only in a file that has no other ends.
    if (!most.endedByNul && ends == 0)
      returns += static_cast<std::size_t>(std::count(piece.begin(), piece.end(), '\r'));
    unended = ends + returns == before ? unended + piece.size() : 0;
    const std::size_t lines = ends > 0 ? ends : returns;
    if (lines > most.lines)
      throw Error(fmt::format("{} has more lines than the limit of {} jobs a batch", name,
                              withThousands(most.lines)));
    // Twice, as it may be UTF-16.
    if (unended > 2 * most.bytes)
      throw Error(fmt::format("{}, line {}: it is longer than the limit of {} bytes", name, lines + 1,
                              withThousands(most.bytes)));
  });
}

}  // namespace evenkeel
