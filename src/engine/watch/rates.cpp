#include "engine/watch/rates.hpp"

#include <cmath>

#include "model/reading.hpp"

namespace gpusonde {
namespace {

// Over less, the time that the requests took would outweigh the interval.
constexpr double kShortestSeconds = 0.5;

}  // namespace

void derive_rates(Collection& collection, const std::string& boot_id, double seconds,
                  CounterReadings& last) {
  const double elapsed = seconds - last.seconds;
  const bool is_same_boot = !last.by_instance.empty() && last.boot_id == boot_id && elapsed >= 0;
  if (collection.failure || (is_same_boot && elapsed < kShortestSeconds)) return;

  const std::vector<Rate>& rates = collection.manifest->rates;
  CounterReadings next{boot_id, seconds, {}};
  for (const Record& record : collection.records) {
    const std::string instance(record.id());
    const std::map<std::string, double>& before = last.by_instance[instance];
    for (size_t i = 0; i < rates.size(); ++i) {
      const auto value = number_in(record.column(rates[i].counter));
      if (!value) continue;
      const std::string& name = collection.manifest->outputs[rates[i].counter].name;
      next.by_instance[instance][name] = *value;
      const auto earlier = before.find(name);
      if (is_same_boot && earlier != before.end() && is_reading(earlier->second) &&
          *value >= earlier->second) {
        collection.table->set_rate(record.row(), i,
                                   std::round((*value - earlier->second) / elapsed * 1000) / 1000);
      }
    }
  }
  last = std::move(next);
}

}  // namespace gpusonde
