// The part of the daemon that joins reservations to results, receivers and routes.
#include "server/daemon/daemon.hpp"

#include <algorithm>

namespace gpusonde::daemon {

void Daemon::connect_reservations() {
  reservations_.all_hosts = [this] {
    std::vector<reservations::PoolHost> hosts;
    hosts.reserve(poller_.size());
    for (size_t i = 0; i < poller_.size(); ++i) {
      const PolledHost host = poller_.host(i);
      hosts.push_back(reservations::PoolHost::of(*backend_.hosts.posted(host.name),
                                                 host.settings->unreachable.after));
    }
    return hosts;
  };
  reservations_.on_event = [this](const Event& event) {
    if (history_) history_->add(event);
  };
  reservations_.on_news = [this](Alert news) {
    if (const auto posted = backend_.hosts.posted(news.host)) news.labels = posted->result->labels;
    for (auto& [name, dispatch] : dispatches_) dispatch.announce(news);
  };
  reservations_.on_change = [this](const std::string& host) {
    show_host(host, AlertSource::kReservations, reservations_.alerts_of(host));
  };
  backend_.with_reservations = [this](const std::function<void(reservations::Manager&)>& task) {
    return change_from_request([this, task] { task(reservations_); });
  };
}

void Daemon::pass_to_reservations(const std::string& host, Seconds patience) {
  reservations_.take(*backend_.hosts.posted(host), patience);
  // A crash can leave the alert of a reservation that has ended.
  if (std::ranges::count(alerts_.of(host), AlertSource::kReservations, &Alert::source) > 0)
    reservations_.on_change(host);
}

}  // namespace gpusonde::daemon
