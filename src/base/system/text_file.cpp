#include "base/system/text_file.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/domain/error.h"
#include "base/domain/text.h"
#include "base/system/files.h"

namespace evenkeel {

std::string nameOfInput(const std::string& path) { return path == "-" ? "standard input" : printable(path); }

LineGuard::LineGuard(const std::string& path, const LineLimits& most)
    : name_(nameOfInput(path)), most_(most) {}

void LineGuard::see(std::string_view piece) {
  const std::size_t before = ends_ + returns_;
  ends_ += static_cast<std::size_t>(std::count(piece.begin(), piece.end(), most_.endedByNul ? '\0' : '\n'));
  // A carriage return ends lines only in a file that has no other ends.
  if (!most_.endedByNul && ends_ == 0)
    returns_ += static_cast<std::size_t>(std::count(piece.begin(), piece.end(), '\r'));
  unended_ = ends_ + returns_ == before ? unended_ + piece.size() : 0;
  const std::size_t lines = ends_ > 0 ? ends_ : returns_;
  if (lines > most_.lines)
    throw Error(fmt::format("{} has more lines than the limit of {} jobs a batch", name_,
                            withThousands(most_.lines)));
  // Twice, as it may be UTF-16.
  if (unended_ > 2 * most_.bytes)
    throw Error(fmt::format("{}, line {}: it is longer than the limit of {} bytes", name_, lines + 1,
                            withThousands(most_.bytes)));
}

std::string readText(const std::string& path, const LineLimits& most) {
  LineGuard guard(path, most);
  return readFile(path, limits::kBatchBytes, [&](std::string_view piece) { guard.see(piece); });
}

}  // namespace evenkeel
