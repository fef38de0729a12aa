#include "engine/diag/pairs.hpp"

#include <algorithm>

namespace gpusonde::diag {
namespace {

using PairsByHost = std::map<size_t, const HostPair*>;

bool has_passed(const HostPair* pair) {
  return pair != nullptr && pair->result.outcome == TestOutcome::kPass;
}

PairsByHost by_host(const std::vector<HostPair>& pairs, bool takes_second) {
  PairsByHost all;
  for (const HostPair& pair : pairs) {
    all[pair.first] = &pair;
    if (takes_second) all[pair.second] = &pair;
  }
  return all;
}

TestResult verdict_from(const HostPair& pair, TestOutcome outcome, const std::string& preface) {
  TestResult verdict{kPairsTest, outcome, "", pair.result.measurements};
  verdict.add(outcome, preface + pair.result.message);
  return verdict;
}

// For lack of a host that has passed. `pair` is null for a host that was left over.
TestResult verdict_without_retest(const HostPair* pair) {
  if (pair == nullptr)
    return {kPairsTest, TestOutcome::kSkipped,
            "There is no partner for this host: no similar host has passed or is free."};
  const bool is_slow = pair->result.outcome == TestOutcome::kFail || pair->has_hung;
  return verdict_from(*pair, std::min(pair->result.outcome, TestOutcome::kError),
                      is_slow ? "Every pair has failed, so look at the fabric or the limit. " : "");
}

}  // namespace

std::vector<HostPair> first_round(const HostsByKind& hosts) {
  std::vector<HostPair> pairs;
  for (const auto& [kind, like] : hosts) {
    for (size_t i = 0; i + 1 < like.size(); i += 2) pairs.push_back({like[i], like[i + 1]});
  }
  return pairs;
}

std::vector<HostPair> second_round(const HostsByKind& hosts, const std::vector<HostPair>& first) {
  PairsByHost earlier = by_host(first, true);
  std::vector<HostPair> pairs;
  for (const auto& [kind, like] : hosts) {
    std::vector<size_t> good;
    std::ranges::copy_if(like, std::back_inserter(good),
                         [&](size_t host) { return has_passed(earlier[host]); });
    for (const size_t host : like) {
      if (!good.empty() && !has_passed(earlier[host]))
        pairs.push_back({host, good[pairs.size() % good.size()]});
    }
  }
  return pairs;
}

std::map<size_t, TestResult> verdicts_of_pairs(const HostsByKind& hosts,
                                               const std::vector<HostPair>& first,
                                               const std::vector<HostPair>& second,
                                               const std::vector<std::string>& names) {
  PairsByHost earlier = by_host(first, true);
  PairsByHost later = by_host(second, false);
  const auto verdict_on = [&](size_t host) -> TestResult {
    const HostPair* one = earlier[host];
    const HostPair* again = later[host];
    const size_t mate = one == nullptr ? host : one->first + one->second - host;
    if (one != nullptr && has_passed(one))
      return verdict_from(*one, TestOutcome::kPass, "With " + names[mate] + ": ");
    if (again == nullptr) return verdict_without_retest(one);
    const std::string with = "With " + names[again->second];
    if (!has_passed(again)) {
      // One hang may be the launcher's. Two, with different partners, are the host's.
      const bool hangs = again->has_hung && one != nullptr && one->has_hung;
      return verdict_from(*again, hangs ? TestOutcome::kFail : again->result.outcome,
                          with + ", which has passed: ");
    }
    if (one != nullptr && has_passed(later[mate]))
      return verdict_from(*one, TestOutcome::kError,
                          "It passes with " + names[again->second] + " but not with " +
                              names[mate] + ", so look at the fabric between those two. ");
    return verdict_from(*again, TestOutcome::kPass, with + ": ");
  };
  std::map<size_t, TestResult> verdicts;
  for (const auto& [kind, like] : hosts) {
    for (const size_t host : like) verdicts[host] = verdict_on(host);
  }
  return verdicts;
}

}  // namespace gpusonde::diag
