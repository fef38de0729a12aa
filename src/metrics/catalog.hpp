// Every family that can be served for a host, and how its lines come from what is known of one.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "metrics/exposition.hpp"
#include "model/host_view.hpp"

namespace gpusonde::metrics {

struct HostFamily {
  Family family;
  std::function<void(const HostView&, Lines&)> write;
  bool is_of_schedule = false;  // It means nothing without a server.
};
using Catalog = std::vector<HostFamily>;

struct PeerNames {
  bool dcgm_exporter = false;
  bool nvidia_gpu_exporter = false;
};

// The manifests must outlive it.
Catalog catalog_of(const std::vector<const Manifest*>& manifests, PeerNames peers);

// The parts of it.
void add_host_families(Catalog& catalog);
void add_output_families(const Manifest& manifest, Catalog& catalog);
void add_dcgm_families(Catalog& catalog);
void add_smi_exporter_families(Catalog& catalog);

// The text in pieces, so that a large fleet is never in memory as a whole.
class Scrape {
 public:
  Scrape(std::shared_ptr<const Catalog> catalog, HostViews hosts, std::string head)
      : catalog_(std::move(catalog)), hosts_(std::move(hosts)), head_(std::move(head)) {}

  // Empty at the end.
  std::string next();

 private:
  std::shared_ptr<const Catalog> catalog_;
  HostViews hosts_;
  std::string head_;
  size_t family_ = 0;
  size_t host_ = 0;
  bool has_head_ = false;
};

}  // namespace gpusonde::metrics
