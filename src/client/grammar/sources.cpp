#include "client/grammar/sources.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/domain/error.h"
#include "base/domain/text.h"
#include "base/pattern/pattern.h"

namespace evenkeel {

/// --colsep.
class Sources::Splitter {
 public:
  explicit Splitter(const std::string& expression)
      : name_(fmt::format("--colsep '{}'", printable(expression, 60))) {
    try {
      pattern_.emplace(expression);
    } catch (const Error& failure) {
      throw Error(fmt::format("{} is not a valid regular expression: {}", name_, failure.what()));
    }
    if (!pattern_->find("").empty())
      throw Error(name_ + " is a regular expression that matches everywhere; write '\\|' for a bar");
  }

  void split(const std::string& line, std::vector<std::string>& columns) const {
    try {
      for (const std::string_view column : pattern_->split(line)) columns.emplace_back(trimmed(column));
    } catch (const Error& failure) {
      throw Error(fmt::format("{} cannot split '{}': {}", name_, printable(line, 60), failure.what()));
    }
  }

 private:
  std::string name_;
  std::optional<Pattern> pattern_;
};

bool Sources::isSeparator(const std::string& word) {
  return word == ":::" || word == ":::+" || word == "::::" || word == "::::+";
}

Sources::Sources(const std::vector<std::string>& words, const InputOptions& options) {
  if (options.columnSeparator) splitter_ = std::make_shared<Splitter>(*options.columnSeparator);
  const bool anyLinked = std::any_of(words.begin(), words.end(), [](const std::string& word) {
    return isSeparator(word) && word.ends_with('+');
  });
  const bool mayStream = options.mayStream && !anyLinked;
  for (const std::string& file : options.files) addFile(file, false, options, mayStream);
  for (auto word = words.begin(); word != words.end();) {
    const std::string& separator = *word++;
    const auto end = std::find_if(word, words.end(), isSeparator);
    const bool linked = separator.ends_with('+');
    if (separator.starts_with("::::")) {
      if (word == end) throw Error(separator + " needs the name of a file");
      for (; word != end; ++word) addFile(*word, linked, options, mayStream);
      continue;
    }
    std::vector<std::string> values;
    for (; word != end; ++word) {
      for (std::string& line : split(*word, options.nullSeparated ? '\0' : '\n'))
        values.push_back(std::move(line));
    }
    add(std::move(values), linked, options.header);
  }
  if (groups_.empty()) addFile("-", false, options, mayStream);
}

void Sources::addFile(const std::string& path, bool linked, const InputOptions& options, bool mayStream) {
  InputLines input(path, options.nullSeparated, mayStream && groups_.empty());
  const std::size_t most = !input.streams() ? kAnySize : options.header ? 1 : 0;
  add(input.take(most, {}, [](const std::string& fault) { throw Error(fault); }), linked, options.header);
  if (input.streams()) stream_ = std::move(input);
}

void Sources::advance(std::size_t most, Seconds patience, const BadInput& bad) {
  groups_[0][0] = {""};
  const auto lines = static_cast<std::size_t>(std::max(static_cast<double>(most) / count(), 1.0));
  groups_[0][0] = stream_.value().take(lines, patience, bad);
}

void Sources::add(std::vector<std::string> lines, bool linked, bool header) {
  if (header && !lines.empty()) {
    (splitter_ ? *splitter_ : Splitter("\t")).split(lines[0], names_);
    lines.erase(lines.begin());
  }
  if (!linked || groups_.empty()) groups_.emplace_back();
  groups_.back().push_back(std::move(lines));
}

std::size_t Sources::lengthOf(const Group& group) {
  return std::min_element(group.begin(), group.end(),
                          [](const auto& a, const auto& b) { return a.size() < b.size(); })
      ->size();
}

double Sources::count() const {
  if (stream_ && groups_[0][0].empty()) return 0;
  // As in GNU parallel, an empty source beside others gives one empty argument.
  double product = 1;
  bool any = false;
  for (const Group& group : groups_) {
    product *= static_cast<double>(std::max<std::size_t>(lengthOf(group), 1));
    any = any || lengthOf(group) > 0;
  }
  return any ? product : 0;
}

void Sources::appendRecord(std::size_t index, std::vector<std::string>& arguments) const {
  static const std::string kNothing;
  auto period = static_cast<std::size_t>(count());
  for (const Group& group : groups_) {
    const std::size_t length = std::max<std::size_t>(lengthOf(group), 1);
    period /= length;
    for (const std::vector<std::string>& source : group) {
      const std::string& value = source.empty() ? kNothing : source[index / period % length];
      if (splitter_) {
        splitter_->split(value, arguments);
      } else {
        arguments.push_back(value);
      }
    }
  }
}

}  // namespace evenkeel
