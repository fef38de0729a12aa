#include "metrics/catalog.hpp"

#include <set>

namespace gpusonde::metrics {

Catalog catalog_of(const std::vector<const Manifest*>& manifests, PeerNames peers) {
  Catalog catalog;
  add_host_families(catalog);
  for (const Manifest* manifest : manifests) add_output_families(*manifest, catalog);
  if (peers.dcgm_exporter) add_dcgm_families(catalog);
  if (peers.nvidia_gpu_exporter) add_smi_exporter_families(catalog);
  // A name that a plugin repeats would spoil the whole scrape.
  std::set<std::string> names;
  std::erase_if(catalog,
                [&](const HostFamily& one) { return !names.insert(one.family.name).second; });
  return catalog;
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
