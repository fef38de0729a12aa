#include "engine/diag/limits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.hpp"

namespace gpusonde::diag {
namespace {

// Our own figures. The driver test does not keep to a card's NUMA node, so its copies vary more.
constexpr double kShareOfMedian = 0.75;
constexpr double kDriverTestShareOfMedian = 0.6;
constexpr double kLatencyTimesMedian = 2;
constexpr size_t kLeastSamples = 3;

struct KnownLimits {
  std::string_view kind;
  double bus_bandwidth;
  double peer_copy;  // Zero where the pairs differ, for lack of NVSwitches.
  std::string_view link_rate;
  double rdma;
};

// 80 % of the limits in Azure's azurehpc-health-checks, but for the bus bandwidth of A100 and H100:
// that is 80 % of recordings at 2 GiB. docs/active-tests.md has the figures.
constexpr std::array<KnownLimits, 4> kKnownLimits{{
    {"8 x *V100-SXM*", 88, 0, "100", 62},
    {"8 x *A100-SXM*", 185, 188, "200", 144},
    {"8 x *H100*HBM3", 355, 268, "400", 304},
    {"8 x *H200", 345, 268, "400", 288},
}};
constexpr double kKnownLatency = 100;  // Three times the most of the recordings.

double known_limit(const std::string& kind, const Measurement& one) {
  for (const KnownLimits& known : kKnownLimits) {
    if (!matches_wildcard(known.kind, kind)) continue;
    switch (one.metric) {
      case Metric::kBusBandwidth: return known.bus_bandwidth;
      case Metric::kLatency: return kKnownLatency;

      case Metric::kPeerCopy: return known.peer_copy;
      case Metric::kRdma: return one.likeness == known.link_rate ? known.rdma : 0;
      case Metric::kHostToCard:  // These two depend on the server, and not on its cards.
      case Metric::kCardToHost:
      case Metric::kCompute:
      case Metric::kPairBandwidth:
      case Metric::kPairLatency: break;
    }
  }
  return 0;
}

bool is_of_pair(Metric metric) {
  return metric == Metric::kPairBandwidth || metric == Metric::kPairLatency;
}

// The slots and bridges of other hosts differ by design.
bool has_equal_slots(const std::string& kind) {
  return matches_wildcard("8 x *B200", kind) ||
         std::ranges::any_of(kKnownLimits, [&](const KnownLimits& known) {
           return known.peer_copy > 0 && matches_wildcard(known.kind, kind);
         });
}

std::vector<double> siblings_of(const Measurement& one, const std::string& kind,
                                const TestResult& test) {
  std::vector<double> values;
  if (one.metric != Metric::kCompute && one.metric != Metric::kRdma && !has_equal_slots(kind))
    return values;
  for (const Measurement& other : test.measurements) {
    if (other.metric == one.metric && other.likeness == one.likeness) values.push_back(other.value);
  }
  return values;
}

// From the better of the two middle ones, so that half may be slow.
double limit_from(std::vector<double>& samples, const Measurement& one, const TestResult& test) {
  if (!std::ranges::is_sorted(samples)) std::ranges::sort(samples);
  if (info_of(one.metric).is_better_low)
    return kLatencyTimesMedian * samples[(samples.size() - 1) / 2];
  return (test.name == kDriverTest ? kDriverTestShareOfMedian : kShareOfMedian) *
         samples[samples.size() / 2];
}

std::string key_of(const std::string& kind, const TestResult& test, const Measurement& one) {
  return fmt::format("{}\n{}\n{}\n{}\n{}", kind, test.name, info_of(one.metric).name, one.of,
                     one.likeness);
}

std::string figure(double value) {
  return value >= 100 ? format_number(std::round(value)) : fmt::format("{:.3g}", value);
}

std::string sentence_on(const Measurement& one) {
  const MetricInfo& info = info_of(one.metric);
  const bool is_of_size = one.metric <= Metric::kLatency || is_of_pair(one.metric);
  return fmt::format("{}{}: {} {} {}{}", is_of_size ? "At " : "", one.of, info.label,
                     figure(one.value), info.unit,
                     one.is_slow() ? fmt::format(", and the limit is {} ({})",
                                                 figure(one.limit.value_or(0)), one.limit_source)
                                   : "");
}

}  // namespace

void Speeds::add(const std::string& kind, const TestResult& test) {
  for (const Measurement& one : test.measurements)
    samples_[key_of(kind, test, one)].push_back(one.value);
}

void Speeds::judge(const std::string& kind, const std::map<Metric, double>& settings,
                   TestOutcome if_slow, TestResult& test) {
  std::map<Metric, const Measurement*> worst;
  bool has_unjudged = false;
  for (Measurement& one : test.measurements) {
    const auto set = [&](double limit, const char* source) {
      one.limit = limit;
      one.limit_source = source;
    };
    std::vector<double>& hosts = samples_[key_of(kind, test, one)];
    if (settings.contains(one.metric)) {
      set(settings.at(one.metric), "the setting");
    } else if (const double known = known_limit(kind, one); known > 0 && test.name != kDriverTest) {
      set(known, "the table of models");
    } else if (hosts.size() >= (is_of_pair(one.metric) ? 2 : kLeastSamples)) {
      set(limit_from(hosts, one, test), is_of_pair(one.metric) ? "like pairs" : "like hosts");
    } else if (auto siblings = siblings_of(one, kind, test); siblings.size() >= kLeastSamples) {
      set(limit_from(siblings, one, test), "its siblings");
    }
    has_unjudged = has_unjudged || !one.limit;
    if (one.is_slow()) test.add(if_slow, sentence_on(one));
    const Measurement*& least = worst[one.metric];
    if (least == nullptr || one.value < least->value) least = &one;
  }
  if (test.outcome != TestOutcome::kPass) return;
  for (const auto& [metric, one] : worst) test.add(TestOutcome::kPass, sentence_on(*one));
  if (has_unjudged)
    test.add(TestOutcome::kPass,
             "Not every speed was judged: set diag:limit:NAME, or test 3 or more similar hosts");
}

}  // namespace gpusonde::diag
