#include "server/store/readings.hpp"

#include "server/store/history_schema.hpp"

namespace gpusonde::store {
namespace {

// Instances such as processes come and go.
constexpr size_t kMostCachedSeries = 500'000;
constexpr size_t kMostInstances = 1024;

}  // namespace

int64_t ReadingsRecorder::series_of(Database& history, const std::string& host,
                                    const OutputName& name, const Output& output,
                                    std::string_view instance) {
  const std::string key = (host + ' ' + name.text() + ' ').append(instance);
  if (const auto known = ids_.find(key); known != ids_.end()) return known->second;
  if (ids_.size() == kMostCachedSeries) ids_.clear();
  return ids_[key] =
             history
                 .number(
                     "INSERT INTO series VALUES (NULL, ?, ?, ?, ?, ?, ?) ON CONFLICT (host, "
                     "output, instance) DO UPDATE SET "
                     "label = excluded.label, unit = excluded.unit, until = max(until, "
                     "excluded.until) RETURNING id",
                     {host, name.text(), std::string(instance), output.label, output.unit,
                      day_ends_})
                 .value_or(0);
}

void ReadingsRecorder::add(Database& history, const Result& result,
                           const std::vector<OutputName>& outputs) {
  const int64_t time = seconds_of(result.time);
  // So each series is marked once a day as still in use.
  if (time >= day_ends_) {
    day_ends_ = (time / kDay + 1) * kDay;
    ids_.clear();
  }
  for (const OutputName& name : outputs) {
    const Collection* source = result.find(name.collector);
    const auto column = source == nullptr ? std::nullopt : source->manifest->index_of(name.output);
    if (!column || source->is_kept) continue;
    for (size_t n = 0; n < std::min(source->records.size(), kMostInstances); ++n) {
      const Record& record = source->records[n];
      const auto value = number_in(record.column(*column));
      if (!value) continue;
      const int64_t series =
          series_of(history, result.host, name, source->manifest->column(*column), record.id());
      for (const Tier& tier : kTiers) {
        // A single reading is its own peak.
        history.run(
            "INSERT INTO readings VALUES (?, ?, ?, ?, 1, ?5, NULL) ON CONFLICT DO UPDATE SET "
            "peak = max(coalesce(peak, sum), ?5), sum = sum + ?5, n = n + 1",
            {tier.step, time / tier.span, series, time / tier.step * tier.step, *value});
      }
    }
  }
}

}  // namespace gpusonde::store
