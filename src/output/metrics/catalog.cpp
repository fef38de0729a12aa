#include "output/metrics/catalog.hpp"

#include <algorithm>

namespace gpusonde::metrics {

Catalog catalog_of(std::vector<const Manifest*> manifests, Detail detail) {
  Catalog catalog;
  add_host_families(catalog, detail);
  // A vendor's own collectors have the first claim to a name.
  std::stable_partition(manifests.begin(), manifests.end(),
                        [](const Manifest* one) { return !one->vendor.empty(); });
  add_output_families(manifests, detail, catalog);
  return catalog;
}

std::string Scrape::whole() {
  std::string text;
  for (std::string piece = next(); !piece.empty(); piece = next()) text += piece;
  return text;
}

std::string Scrape::next() {
  constexpr size_t kPieceBytes = 60'000;
  std::string text = std::exchange(head_, {});
  text.reserve(kPieceBytes + 20'000);
  while (family_ < catalog_->size() && text.size() < kPieceBytes) {
    const HostFamily& one = (*catalog_)[family_];
    Lines lines(one.family, text, has_head_);
    while (host_ < hosts_.size() && text.size() < kPieceBytes) one.write(*hosts_[host_++], lines);
    if (host_ < hosts_.size()) break;
    ++family_;
    host_ = 0;
    has_head_ = false;
  }
  return text;
}

}  // namespace gpusonde::metrics
