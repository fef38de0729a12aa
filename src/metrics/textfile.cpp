#include "metrics/textfile.hpp"

#include "metrics/catalog.hpp"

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
    for (const Alert& alert : result->alerts) view.alerts.push_back(held_from(*result, alert));
    views.push_back(std::make_shared<const HostView>(std::move(view)));
  }
  auto catalog = std::make_shared<Catalog>(catalog_of(manifests, {}));
  std::erase_if(*catalog, [](const HostFamily& one) { return one.is_of_schedule; });
  Scrape scrape(catalog, std::move(views), "");
  std::string text;
  for (std::string piece = scrape.next(); !piece.empty(); piece = scrape.next()) text += piece;
  return text;
}

}  // namespace gpusonde::metrics
