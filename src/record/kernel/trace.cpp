#include "record/kernel/trace.h"

#include <algorithm>

#include "base/domain/quantities.h"
#include "base/domain/text.h"

namespace evenkeel {

Trace parseTrace(std::string_view text) {
  Trace trace;
  const auto take = [&](std::size_t size) {
    const std::string_view taken = text.substr(0, size);
    text.remove_prefix(taken.size());
    return taken;
  };
  while (!text.empty()) {
    const std::vector<std::string> words = split(trimmed(take(text.find('\n'))), ' ');
    take(1);
    const auto number = [&](std::size_t at) {
      return std::clamp(toNumber(words[at]).value_or(0), -1e18, 1e18);
    };
    const auto size = [&](std::size_t at) { return static_cast<std::size_t>(std::max(number(at), 0.0)); };
    if (words[0] == "source" && words.size() == 4) {
      trace.sources[words[1]] = {std::string(take(size(2))), std::string(take(size(3)))};
    } else if (words[0] == "compiling" && words.size() == 2) {
      trace.compiling += Seconds{static_cast<double>(size(1)) * 1e-6};
    } else if (words[0] == "transfers" && words.size() == 3) {
      trace.toDevice += {size(1)};
      trace.fromDevice += {size(2)};
    } else if (words[0] == "launch" && words.size() >= 10) {
      LaunchShape shape{{number(4), number(5), number(6)}, {number(7), number(8), number(9)}};
      for (std::size_t at = 10; at < words.size(); ++at) shape.arguments.push_back(number(at));
      trace.launches.push_back({number(1), words[2], words[3], std::move(shape)});
    }
  }
  return trace;
}

}  // namespace evenkeel
