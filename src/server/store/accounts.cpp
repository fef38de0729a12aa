#include "server/store/accounts.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "server/store/history_schema.hpp"

namespace gpusonde::store {
namespace {

struct Amount {
  double gpu_seconds = 0;
  double idle_seconds = 0;
  double joules = 0;
  double reserved_seconds = 0;
  double unused_seconds = 0;  // Reserved, with no process on the card.
};
using Amounts =
    std::map<std::tuple<std::string, std::string, std::string>, Amount>;  // By user, job and model.

// Those who share a card share its time and energy equally.
void add_card(const Device& card, Seconds weight, std::optional<double> watts, Amounts& amounts) {
  std::set<std::pair<std::string, std::string>> holders;
  for (const Holder& holder : card.holders) holders.emplace(holder.user, holder.job);
  for (const auto& [user, job] : holders) {
    const double seconds = weight.count() / static_cast<double>(holders.size());
    Amount& amount = amounts[{user, job, card.model}];
    amount.gpu_seconds += seconds;
    amount.idle_seconds += card.is_idle() ? seconds : 0;
    amount.joules += watts.value_or(0) * seconds;
  }
  const std::vector<std::string> reservers = card.reservers();
  for (const std::string& user : reservers) {
    const double seconds = weight.count() / static_cast<double>(reservers.size());
    Amount& amount = amounts[{user, "", card.model}];
    amount.reserved_seconds += seconds;
    amount.unused_seconds += card.state == DeviceState::kReserved ? seconds : 0;
  }
}

std::string_view count_for(const Device& card) {
  if (card.state != DeviceState::kSick && !card.result->out_of_service.empty() &&
      !card.result->is_only_tested)
    return "quarantined";
  return name_of(card.state == DeviceState::kIdle ? DeviceState::kBusy : card.state);
}

}  // namespace

void add_hours(Database& history, const Result& result, const std::vector<Device>& listed,
               Seconds weight) {
  Amounts amounts;
  std::map<std::string_view, double> capacity;
  for (const Device& card : listed) {
    // A partition has its share of its card's time and energy.
    const auto whole = std::ranges::find(listed, card.subject.parent, &Device::id);
    add_card(card, weight * card.share(), whole == listed.end() ? card.power : whole->power,
             amounts);
    if (!card.has_partitions) capacity[card.model] += weight.count() * card.share();
  }
  const int64_t hour = seconds_of(result.time) / 3600 * 3600;
  for (const auto& [key, amount] : amounts) {
    const auto& [user, job, model] = key;
    history.run(
        "INSERT INTO usage VALUES (?, ?, ?, ?, ?5, ?6, ?7, ?8, ?9, ?10) ON CONFLICT DO UPDATE SET "
        "gpu_seconds = gpu_seconds + ?5, idle_seconds = idle_seconds + ?6, joules = joules + ?7, "
        "reserved_seconds = reserved_seconds + ?9, unused_seconds = unused_seconds + ?10",
        {hour, result.host, user, job, amount.gpu_seconds, amount.idle_seconds, amount.joules,
         model, amount.reserved_seconds, amount.unused_seconds});
  }
  for (const auto& [model, seconds] : capacity) {
    history.run(
        "INSERT INTO capacity VALUES (?, ?, ?, ?4) ON CONFLICT DO UPDATE SET gpu_seconds = "
        "gpu_seconds + ?4",
        {hour, result.host, model, seconds});
  }
}

void CardCounts::take(const Result& result, const std::vector<Device>& devices, Seconds life) {
  Host& host = hosts_[result.host];
  host = {{},
          std::chrono::steady_clock::now() + std::chrono::duration_cast<Deadline::duration>(life)};
  for (const Device& card : devices) {
    const auto* column = std::ranges::find(kCountNames, count_for(card));
    if (!card.has_partitions) ++host.cards.at(static_cast<size_t>(column - kCountNames.begin()));
  }
}

// A minute keeps its last counts.
void CardCounts::write(Database& history, Time now) {
  const Deadline moment = std::chrono::steady_clock::now();
  std::erase_if(hosts_, [&](const auto& host) { return host.second.expires < moment; });
  if (hosts_.empty()) return;
  decltype(Host::cards) sum{};
  for (const auto& [name, host] : hosts_)
    std::ranges::transform(sum, host.cards, sum.begin(), std::plus());
  history.run("INSERT OR REPLACE INTO counts VALUES (?, ?, ?, ?, ?, ?, ?)",
              {seconds_of(now) / 60 * 60, sum[0], sum[1], sum[2], sum[3], sum[4], sum[5]});
}

}  // namespace gpusonde::store
