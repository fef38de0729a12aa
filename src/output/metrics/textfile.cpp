#include "output/metrics/textfile.hpp"

#include "output/metrics/catalog.hpp"

namespace gpusonde::metrics {

std::string textfile_of(const std::vector<const Result*>& results,
                        const std::vector<const Manifest*>& manifests) {
  HostViews views;
  for (const Result* result : results) {
    HostView view;
    view.result = {std::shared_ptr<const void>(), result};  // Borrowed.
    view.is_waiting = false;
    view.runs = 1;
    view.ended_at_seconds = Seconds(result->time.time_since_epoch()).count();
    view.alerts = result->alerts;
    views.push_back(std::make_shared<const HostView>(std::move(view)));
  }
  auto catalog = std::make_shared<Catalog>(catalog_of(manifests, Detail::kFull));
  std::erase_if(*catalog, [](const HostFamily& one) { return one.is_of_schedule; });
  return Scrape(catalog, std::move(views), "").whole();
}

}  // namespace gpusonde::metrics
