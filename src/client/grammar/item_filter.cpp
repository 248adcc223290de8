#include "client/grammar/item_filter.h"

#include <algorithm>
#include <utility>

#include "base/domain/error.h"
#include "base/domain/limits.h"
#include "base/domain/text.h"

namespace evenkeel {
namespace {

bool endsInBlank(const std::string& item) { return item.ends_with(' ') || item.ends_with('\t'); }

}  // namespace

bool ItemFilter::complete(std::string& item) {
  if (begun_) item = *std::exchange(begun_, std::nullopt) + item;
  const bool inQuotes = options_.joinsQuoted && std::count(item.begin(), item.end(), '"') % 2 == 1;
  if (!inQuotes && !(options_.continuesLines && endsInBlank(item))) return true;
  if (item.size() > limits::kCommandBytes)
    throw Error(
        "the input that starts with '" + printable(item, 40) +
        (inQuotes ? "' has a quote that is never closed" : "' goes on for longer than a command can be"));
  begun_ = std::move(item) + (inQuotes ? "\n" : "");
  return false;
}

std::vector<std::string> ItemFilter::pass(std::vector<std::string> items, bool last) {
  auto kept = items.begin();
  for (std::string& item : items) {
    if (++seen_ == 1 && options_.skipsFirst) continue;
    if ((ended_ = ended_ || item == options_.endMark)) break;
    if (options_.paragraphs)
      item.erase(item.find_last_not_of('\n') + 1).erase(0, item.find_first_not_of('\n'));
    if ((options_.paragraphs && item.empty()) || !complete(item)) continue;
    if (options_.skipsBlank && trimmed(item).empty()) continue;
    if (doubt_ && (item.empty() || endsInBlank(item))) doubt_(item, seen_);
    std::swap(*kept++, item);
  }
  items.erase(kept, items.end());
  if (!begun_ || !(last || ended_)) return items;
  if (options_.joinsQuoted && begun_->ends_with('\n'))
    throw Error("the input that starts with '" + printable(*begun_, 40) +
                "' has a quote that is never closed");
  items.push_back(*std::exchange(begun_, std::nullopt));
  return items;
}

}  // namespace evenkeel
