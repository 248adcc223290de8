#include "client/grammar/halt_rule.h"

#include <fmt/core.h>

#include <map>

#include "base/domain/error.h"
#include "base/domain/quantities.h"
#include "base/domain/text.h"

namespace evenkeel {

HaltRule parseHaltRule(std::string_view text) {
  static const std::map<std::string, std::string> kOldForms{{"0", "never"},
                                                            {"1", "soon,fail=1"},
                                                            {"2", "now,fail=1"},
                                                            {"-1", "soon,success=1"},
                                                            {"-2", "now,success=1"}};
  static const std::map<std::string, HaltRule::Counting> kCounts{{"fail", HaltRule::Counting::Failures},
                                                                 {"success", HaltRule::Counting::Successes},
                                                                 {"done", HaltRule::Counting::Both}};
  std::string rule(text);
  if (kOldForms.contains(rule)) rule = kOldForms.at(rule);
  if (rule.ends_with('%') && rule.find(',') == std::string::npos) rule = "soon,fail=" + rule;
  if (rule == "never") return {};

  const bool percent = rule.ends_with('%');
  if (percent) rule.pop_back();
  const std::vector<std::string> parts = split(rule, ',');
  const std::vector<std::string> condition = split(parts.back(), '=');
  const auto threshold = toNumber(condition.back());
  if (parts.size() != 2 || !isListed(parts[0], "now soon") || condition.size() != 2 ||
      !kCounts.contains(condition[0]) || !threshold || *threshold <= 0) {
    throw Error(fmt::format(
        "--halt must be never, or now or soon with a count, such as now,fail=1 or soon,done=20%; not '{}'",
        printable(text, 60)));
  }
  return {parts[0] == "now" ? HaltRule::When::Now : HaltRule::When::Soon, kCounts.at(condition[0]),
          *threshold, percent};
}

}  // namespace evenkeel
