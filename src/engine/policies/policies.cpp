#include "engine/policies/policies.h"

#include <fmt/core.h>

#include <array>

#include "base/domain/error.h"
#include "base/domain/quantities.h"
#include "base/domain/text.h"
#include "engine/policies/first_free.h"
#include "engine/policies/heft.h"
#include "engine/policies/lsf.h"
#include "engine/policies/plan/plan.h"
#include "engine/policies/push/push_rules.h"
#include "engine/policies/split_policy.h"

namespace evenkeel {
namespace {

constexpr double kUsualThreshold = 0.1;

struct Entry {
  const char* name;
  std::unique_ptr<Policy> (*make)();
};

constexpr std::array kPolicies{
    Entry{"plan", makePlan},
    Entry{"first-free", makeFirstFree},
    Entry{"round-robin", makeRoundRobin},
    Entry{"weighted-round-robin", makeWeightedRoundRobin},
    Entry{"least-connections", makeLeastConnections},
    Entry{"device-suitability", makeDeviceSuitability},
    Entry{"least-loaded", makeLeastLoaded},
    Entry{"earliest-finish", makeEarliestFinish},
    Entry{"min-min", makeMinMin},
    Entry{"heft", makeHeft},
    Entry{"dpwp", makeDpwp},
    Entry{"adaptive", [] { return makeAdaptive(kUsualThreshold); }},
    Entry{"yalb", makeYalb},
    Entry{"neuro", makeNeuro},
    Entry{"lsf", makeLsf},
};

}  // namespace

std::vector<std::string> policyNames() {
  std::vector<std::string> names;
  names.reserve(kPolicies.size());
  for (const Entry& entry : kPolicies) names.emplace_back(entry.name);
  return names;
}

std::unique_ptr<Policy> makePolicy(const std::string& name) {
  if (constexpr std::string_view kPrefix = "adaptive:"; name.starts_with(kPrefix)) {
    const auto threshold = toNumber(name.substr(kPrefix.size()));
    if (!threshold || *threshold < 0)
      throw Error("adaptive's threshold must be a number, as in adaptive:0.05");
    return makeAdaptive(*threshold);
  }
  if (name == "split") return makeSplitPolicy();
  for (const Entry& entry : kPolicies) {
    if (name == entry.name) return entry.make();
  }
  throw Error(fmt::format("no policy is named '{}'{}", printable(name, 60), suggestion(name, policyNames())));
}

}  // namespace evenkeel
