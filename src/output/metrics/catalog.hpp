// Every family that can be served for a host, and how its lines come from what is known of one.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "model/host_view.hpp"
#include "output/metrics/exposition.hpp"

namespace gpusonde::metrics {

struct HostFamily {
  Family family;
  std::function<void(const HostView&, Lines&)> write;
  bool is_of_schedule = false;  // It means nothing without a server.
};
using Catalog = std::vector<HostFamily>;

enum class Detail {
  kFull,
  kBrief,  // The essential outputs, with a card's links summed up.
};

// The manifests must outlive it.
Catalog catalog_of(std::vector<const Manifest*> manifests, Detail detail);

// The parts of it.
void add_host_families(Catalog& catalog, Detail detail);
void add_output_families(const std::vector<const Manifest*>& manifests, Detail detail,
                         Catalog& catalog);

// The text in pieces, so that a large fleet is never in memory as a whole.
class Scrape {
 public:
  Scrape(std::shared_ptr<const Catalog> catalog, HostViews hosts, std::string head)
      : catalog_(std::move(catalog)), hosts_(std::move(hosts)), head_(std::move(head)) {}

  // Empty at the end.
  std::string next();
  // All that is left.
  std::string whole();

 private:
  std::shared_ptr<const Catalog> catalog_;
  HostViews hosts_;
  std::string head_;
  size_t family_ = 0;
  size_t host_ = 0;
  bool has_head_ = false;
};

}  // namespace gpusonde::metrics
