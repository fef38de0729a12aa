#pragma once

#include <string>

#include "server/http/backend.hpp"
#include "server/http/http.hpp"

namespace gpusonde::server {

// Guards, routes and answers one request. It does not throw.
Response answer(Backend& backend, const Request& request);

// One route's turn. `name` is the part of the path that stands for "*". A UserError is answered
// with 400.
struct Call {
  Backend& backend;
  const Request& request;
  std::string name;
  Caller caller;

  // Empty if it was not given.
  std::string parameter(const std::string& key) const;
  bool wants_csv() const;
};

Response get_metrics(const Call& call);
Response get_own_metrics(const Call& call);
Response get_probe(const Call& call);
Response get_targets(const Call& call);

Response get_hosts(const Call& call);
Response get_host(const Call& call);
Response get_gpus(const Call& call);
Response get_gpu(const Call& call);
Response get_results(const Call& call);
Response get_inventory(const Call& call);

Response get_alerts(const Call& call);
Response get_silences(const Call& call);
Response post_silence(const Call& call);
Response delete_silence(const Call& call);
Response post_forget(const Call& call);

Response get_nodes(const Call& call);
Response post_nodes(const Call& call);
Response get_scheduler(const Call& call);
Response post_reset_breaker(const Call& call);
Response post_tests(const Call& call);

Response get_me(const Call& call);
Response get_users(const Call& call);
Response post_user(const Call& call);
Response delete_user(const Call& call);
Response post_token(const Call& call);
Response delete_token(const Call& call);

Response get_reservations(const Call& call);
Response get_reservation(const Call& call);
Response post_reservation(const Call& call);
Response post_extension(const Call& call);
Response post_renewal(const Call& call);
Response delete_reservation(const Call& call);

Response get_counts(const Call& call);
Response get_history(const Call& call);
Response get_events(const Call& call);
Response get_usage(const Call& call);
Response get_jobs(const Call& call);
Response get_offenders(const Call& call);
Response get_report(const Call& call);

Response unknown_host(const std::string& host);
// `outcome` says what has become of the change.
Response not_stored(const std::string& outcome);

}  // namespace gpusonde::server
