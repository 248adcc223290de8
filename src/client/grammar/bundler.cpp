#include "client/grammar/bundler.h"

#include <algorithm>

namespace evenkeel {

Bundler::Arguments Bundler::firstRecords(std::size_t count) const {
  Arguments arguments;
  for (std::size_t at = 0; at < count; ++at)
    arguments.insert(arguments.end(), records_[at].begin(), records_[at].end());
  return arguments;
}

void Bundler::release(std::size_t count, const Take& take) {
  while (count > 0) {
    std::size_t taken = count;
    Arguments arguments = firstRecords(taken);
    // Positions such as {2} make a command longer than its records add up to.
    while (taken > 1 && lengthOf_(arguments) >= options_.bytes)
      arguments = firstRecords(taken -= 1 + taken / 64);
    records_.erase(records_.begin(), records_.begin() + static_cast<std::ptrdiff_t>(taken));
    count -= taken;
    take(arguments);
  }
}

void Bundler::add(Arguments& record, const Take& take) {
  if (options_.records == 1) return take(record);
  Arguments twice = record;
  twice.insert(twice.end(), record.begin(), record.end());
  const std::size_t alone = lengthOf_(record);
  const std::size_t added = std::max(lengthOf_(twice), alone) - alone;
  if (records_.size() == options_.records || length_ + added >= options_.bytes)
    release(records_.size(), take);
  length_ = records_.empty() ? alone : length_ + added;
  records_.push_back(std::move(record));
  // One that may be the last waits to be spread.
  if (records_.size() == options_.records && options_.spreadOver == 0) release(records_.size(), take);
}

void Bundler::finish(const Take& take) {
  const std::size_t jobs = std::max<std::size_t>(options_.spreadOver, 1);
  for (const std::size_t each = (records_.size() + jobs - 1) / jobs; !records_.empty();)
    release(std::min(each, records_.size()), take);
}

}  // namespace evenkeel
