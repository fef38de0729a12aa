// The part of the daemon that joins the life of nodes to results, alerts and routes.
#include "server/daemon/daemon.hpp"

namespace gpusonde::daemon {

void Daemon::connect_nodes() {
  poller_.amend = [this](Result& result, const ProbeSettings& settings) {
    if (keeper_.is_testing(result.host)) test_loads_.note(result.host, Seconds(1));
    test_loads_.hold_back(result, alerts_.of(result.host));
    amend(result);
    return fleet_judge_.judge(result, settings, alerts_.of(result.host), now());
  };
  keeper_.on_event = [this](const Event& event) {
    if (history_) history_->add(event);
  };
  keeper_.on_change = [this](const std::string& host, std::vector<Alert> alerts) {
    show_host(host, AlertSource::kNodes, std::move(alerts));
  };
  backend_.order_nodes = [this](const std::vector<std::string>& hosts, const nodes::Order& order) {
    change_from_request([this, hosts, order] {
      keeper_.obey(hosts, order);
      publish_nodes();
    });
  };
  backend_.reset_breaker = [this](const std::string& by) {
    change_from_request([this, by] {
      keeper_.reset_breaker(by);
      publish_nodes();
    });
  };
  backend_.expect_load = [this](const std::vector<std::string>& hosts) {
    change_from_request([this, hosts] {
      for (const std::string& host : hosts) {
        // `diag` says so again every 30 s.
        if (!backend_.hosts.posted(host)) continue;
        test_loads_.note_announced(host, Seconds(45));
        show_host(host, AlertSource::kReservations, reservations_.alerts_of(host));
      }
    });
  };
}

void Daemon::publish_nodes() {
  nodes::Overview overview = keeper_.overview();
  std::vector<store::StateStore::Change> changes;
  alerts_.set(kOwnAlerts, AlertSource::kNodes, alerts_of(overview), changes);
  state_.put(std::move(changes));
  backend_.own_alerts.set(alerts_.of(kOwnAlerts));
  backend_.nodes.set(std::move(overview));
}

}  // namespace gpusonde::daemon
