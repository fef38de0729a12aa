#include "engine/fleet/stragglers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.hpp"

namespace gpusonde::fleet {
namespace {

// These figures are our own. A clock and a power draw swing within a step of a job, so a card has
// to be more standard deviations from the median in those than in its temperature.
constexpr std::array<float, kReadingCount> kLeastDeviations{5, 4.5F, 3.5F};
constexpr double kLoadedPercent = 50;
constexpr float kFullLoadPercent = 80;
constexpr float kLikeLoadPoints = 5;
constexpr size_t kFewestCards = 4;
constexpr size_t kFewestCardsForPower = 16;  // It swings within a step, so fewer show no spread.
constexpr float kLeastDegrees = 10;
constexpr float kApartShare = 0.11F;
constexpr float kMostLeadShare = 0.15F;

using Samples = std::vector<Sample>;

float or_nan(std::optional<double> value) {
  return value ? static_cast<float>(*value) : NAN;
}

bool is_loaded(const Device& card) {
  return card.presence == Presence::kListed && card.subject.parent.empty() &&
         card.utilization >= kLoadedPercent && !card.result->is_only_tested;
}

Sample sample_of(const Device& card) {
  return {{or_nan(card.clock_mhz), or_nan(card.power), or_nan(card.temperature)},
          or_nan(card.utilization),
          or_nan(card.power_limit)};
}

// Empty for a card that has no job, or several.
std::string job_key(const Device& card) {
  const auto is_of_first = [&](const Holder& one) { return one.job == card.holders.front().job; };
  if (card.holders.empty() || card.holders.front().job.empty() ||
      !std::ranges::all_of(card.holders, is_of_first))
    return {};
  return card.holders.front().job + '\n' + card.model;
}

// How far a value is on the bad side of another: below it, but for a temperature.
float shortfall(Reading reading, float value, float usual) {
  return reading == kTemperature ? value - usual : usual - value;
}

// Of two in the middle it takes the higher. NaN if no sample gives a figure.
template <typename Figure>
float median_of(const Samples& samples, Figure figure) {
  std::vector<float> values;
  values.reserve(samples.size());
  for (const Sample& sample : samples) {
    if (const float value = figure(sample); !std::isnan(value)) values.push_back(value);
  }
  if (values.empty()) return NAN;
  const auto middle = values.begin() + static_cast<ptrdiff_t>(values.size() / 2);
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

bool is_apart(Reading reading, const Sample& sample, float usual) {
  return shortfall(reading, sample.readings.at(reading), usual) > kApartShare * usual;
}

// The spread leaves out the cards that are apart, and bounds those far on the good side. From 8
// cards, the median absolute deviation would be too rough.
Norm::OfReading norm_of_reading(const Samples& samples, Reading reading) {
  Norm::OfReading norm;
  // So that of two in the middle, the better counts.
  const float sign = reading == kTemperature ? -1 : 1;
  norm.median =
      sign * median_of(samples, [&](const Sample& one) { return sign * one.readings.at(reading); });
  float squares = 0;
  for (const Sample& sample : samples) {
    const float distance = shortfall(reading, sample.readings.at(reading), norm.median);
    if (std::isnan(distance)) continue;
    ++norm.cards;
    if (is_apart(reading, sample, norm.median)) {
      ++norm.cards_apart;
    } else {
      const float bounded = std::max(distance, -kMostLeadShare * norm.median);
      squares += bounded * bounded;
    }
  }
  norm.spread =
      std::sqrt(squares / static_cast<float>(std::max<size_t>(1, norm.cards - norm.cards_apart)));
  return norm;
}

Norm norm_among(const Samples& samples) {
  Norm norm;
  norm.cards = samples.size();
  for (const Reading reading : {kClock, kPower, kTemperature})
    norm.readings.at(reading) = norm_of_reading(samples, reading);
  norm.utilization = median_of(samples, [](const Sample& one) { return one.utilization; });
  norm.power_limit = median_of(samples, [](const Sample& one) { return one.power_limit; });
  norm.power_at_full_clock = median_of(samples, [&](const Sample& one) {
    return one.readings[kClock] >= norm.readings[kClock].median ? one.readings[kPower] : NAN;
  });
  return norm;
}

// One card and what it is set against.
struct Comparison {
  const Device& card;
  Sample sample;
  const Norm& norm;
  const Samples* neighbours;  // The job's cards in its host. Null if it is not set against a job.

  bool has_lower_limit() const { return sample.power_limit < 0.97F * norm.power_limit; }
  bool has_less_load() const { return sample.utilization < norm.utilization - kLikeLoadPoints; }

  // A card with heavier work than the rest reaches its power limit, and by design slows down by up
  // to a third. Among unrelated jobs, the rest may be at their limits too.
  bool works_harder() const {
    const float power = sample.readings[kPower];
    return (neighbours == nullptr || power > 1.1F * norm.power_at_full_clock) &&
           power > 0.9F * sample.power_limit && !has_lower_limit() &&
           3 * sample.readings[kClock] > 2 * norm.readings[kClock].median;
  }

  // If many cards are apart, they are a stage of a pipeline or the rear row of each chassis.
  bool is_rare(Reading reading, bool may_be_whole_host) const {
    const Norm::OfReading& usual = norm.readings.at(reading);
    const auto is_so = [&](const Sample& one) { return is_apart(reading, one, usual.median); };
    const size_t own = neighbours == nullptr ? 0 : neighbours->size();
    const size_t few = std::max<size_t>(1, usual.cards / 10);
    if (own < 2 || !std::ranges::all_of(*neighbours, is_so)) return usual.cards_apart <= few;
    return may_be_whole_host && 3 * own <= usual.cards && usual.cards_apart <= own + few;
  }

  // False where healthy cards differ so, by the work that they have.
  bool is_telling(Reading reading) const {
    const float value = sample.readings.at(reading);
    const float usual = norm.readings.at(reading).median;
    if (reading == kClock)
      return !works_harder() && (sample.utilization >= kFullLoadPercent || !has_less_load());
    if (reading == kTemperature) {
      const bool has_more_work = sample.utilization > norm.utilization + kLikeLoadPoints ||
                                 sample.readings[kPower] > 1.1F * norm.readings[kPower].median;
      return value - usual >= kLeastDegrees && !has_more_work && is_rare(reading, true);
    }
    // Hosts are read at different moments of a step. A card that waits for the others shows full
    // load too, at a fraction of their power.
    const bool is_alone =
        norm.cards >= kFewestCardsForPower && 3 * value > usual && is_rare(reading, false);
    return !has_less_load() && (has_lower_limit() || is_alone);
  }
};

std::string slowdowns_of(const Device& card) {
  std::vector<std::string> labels;
  for (const DeviceCell& cell : cells_of(card)) {
    if (cell.is_active_slowdown()) labels.push_back(lower_case(cell.output.label));
  }
  return joined(labels, " and ");
}

std::string likely_reason(const Comparison& at, Reading reading) {
  if (reading == kTemperature) return "It is probably cooled badly";
  if (at.has_lower_limit())
    return fmt::format("Its power limit is {:.0f} W, and theirs {:.0f} W", at.sample.power_limit,
                       at.norm.power_limit);
  if (const std::string slowdowns = slowdowns_of(at.card); !slowdowns.empty())
    return "It is " + slowdowns;
  return reading == kClock ? "The driver gives no reason, so its clock may be locked or stuck"
                           : "It probably waits for data, over a slow link or from a busy CPU";
}

std::optional<Straggler> compare(const Comparison& at, Reading reading, const Rule& rule) {
  constexpr std::array<std::pair<const char*, const char*>, kReadingCount> kWords{
      {{"runs at", "MHz"}, {"draws", "W"}, {"is at", "°C"}}};
  const Norm::OfReading& usual = at.norm.readings.at(reading);
  const float value = at.sample.readings.at(reading);
  const float distance = shortfall(reading, value, usual.median);
  const bool stands_out = usual.cards >= kFewestCards && usual.median > 0 &&
                          distance > kLeastDeviations.at(reading) * usual.spread;
  if (!stands_out) return std::nullopt;
  const Level level = rule.level_at(100.0 * distance / usual.median);
  if (level == Level::kOk || !at.is_telling(reading)) return std::nullopt;
  const auto [verb, unit] = kWords.at(reading);
  const std::string others = at.neighbours == nullptr
                                 ? "the host's other loaded cards"
                                 : "the other cards of job " + at.card.holders.front().job;
  return Straggler{&at.card, level, std::round(value),
                   fmt::format("{0} {1:.0f} {2}, against {3:.0f} {2} for {4}. {5}", verb, value,
                               unit, usual.median, others, likely_reason(at, reading))};
}

// Cards that may have unrelated work can be compared only by their clocks.
std::optional<Straggler> compare_with_host(const Device& card, const std::vector<Device>& devices,
                                           std::map<std::string, Norm>& norms, const Rule& rule) {
  const auto [norm, is_new] = norms.try_emplace(card.model);
  if (is_new) {
    Samples samples;
    for (const Device& other : devices) {
      if (other.model == card.model && is_loaded(other)) samples.push_back(sample_of(other));
    }
    norm->second = norm_among(samples);
  }
  return compare({card, sample_of(card), norm->second, nullptr}, kClock, rule);
}

}  // namespace

bool hides_its_clock(const Device& card) {
  return is_loaded(card) && !card.clock_mhz;
}

void Stragglers::note(const std::string& host, const std::vector<Device>& devices) {
  std::map<std::string, Samples> loads;
  for (const Device& card : devices) {
    if (const std::string key = is_loaded(card) ? job_key(card) : ""; !key.empty())
      loads[key].push_back(sample_of(card));
  }
  auto& own = jobs_of_host_[host];
  for (const auto job : std::exchange(own, {})) {
    if (loads.contains(job->first)) continue;
    job->second.by_host.erase(host);
    ++job->second.changes;
    if (job->second.by_host.empty()) jobs_.erase(job);
  }
  for (auto& [key, samples] : loads) {
    const auto job = jobs_.try_emplace(key).first;
    job->second.by_host[host] = std::move(samples);
    ++job->second.changes;
    own.push_back(job);
  }
  if (own.empty()) jobs_of_host_.erase(host);
}

// A large job's norm is worked out again only when an eighth of its hosts have run, so that the
// work for a run does not grow with the job.
const Norm& Stragglers::norm_of(Job& job) {
  if (job.norm && 8 * job.changes < job.by_host.size()) return *job.norm;
  Samples samples;
  for (const auto& [host, own] : job.by_host) samples.insert(samples.end(), own.begin(), own.end());
  job.changes = 0;
  return job.norm.emplace(norm_among(samples));
}

std::vector<Straggler> Stragglers::find(const std::vector<Device>& devices, const Watch& watch) {
  std::vector<Straggler> found;
  std::map<std::string, Norm> host_norms;
  for (const Device& card : devices) {
    const Rule& rule = rule_for(watch, card.id(), card.model);
    if (!rule.enabled || !is_loaded(card)) continue;
    const auto job = jobs_.find(job_key(card));
    std::optional<Straggler> straggler;
    if (job == jobs_.end() || norm_of(job->second).cards < kFewestCards) {
      straggler = compare_with_host(card, devices, host_norms, rule);
    } else {
      const Comparison at{card, sample_of(card), norm_of(job->second),
                          &job->second.by_host.at(card.result->host)};
      for (const Reading reading : {kClock, kPower, kTemperature}) {
        if (!straggler) straggler = compare(at, reading, rule);
      }
    }
    if (straggler) found.push_back(std::move(*straggler));
  }
  return found;
}

}  // namespace gpusonde::fleet
