#include "config/collector_choice.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"

namespace gpusonde {
namespace {

// Those of the named collectors. If they list no devices, those of the defaults as well.
std::set<std::string> vendors_for(const std::vector<std::string>& names,
                                  const std::vector<const Manifest*>& manifests) {
  const auto is_named = [&](const std::string& name) {
    return std::find(names.begin(), names.end(), name) != names.end();
  };
  const bool has_list = std::any_of(manifests.begin(), manifests.end(), [&](const Manifest* one) {
    return one->lists_devices && is_named(one->name);
  });
  const bool takes_defaults = !has_list || is_named(kDefaultCollectors);
  std::set<std::string> vendors;
  for (const Manifest* one : manifests) {
    if (is_named(one->name) || (takes_defaults && one->is_default)) vendors.insert(one->vendor);
  }
  return vendors;
}

bool are_all_about_host(const std::vector<std::string>& names,
                        const std::vector<const Manifest*>& manifests) {
  return std::ranges::all_of(names, [&](const std::string& name) {
    const auto named = std::ranges::find(manifests, name, &Manifest::name);
    return named != manifests.end() && (*named)->is_about_host;
  });
}

}  // namespace

std::vector<const Manifest*> default_collectors(const std::vector<const Manifest*>& manifests) {
  std::vector<const Manifest*> chosen;
  std::copy_if(manifests.begin(), manifests.end(), std::back_inserter(chosen),
               [](const Manifest* one) { return one->is_default; });
  std::stable_sort(chosen.begin(), chosen.end(), [](const Manifest* a, const Manifest* b) {
    return std::pair(a->lists_devices, !a->vendor.empty()) >
           std::pair(b->lists_devices, !b->vendor.empty());
  });
  return chosen;
}

void complete_collectors(SettingsTree& tree, const std::vector<const Manifest*>& manifests,
                         CollectorUse use) {
  const Setting* given = tree.find("collectors");
  if (given != nullptr && use == CollectorUse::kDoctor) return;
  std::vector<std::string> names =
      split(given == nullptr ? kDefaultCollectors : given->value, ",\n");
  // In a view, the flag adds to what the view needs.
  if (use != CollectorUse::kExactView && !names.empty() && are_all_about_host(names, manifests))
    return;
  const std::set<std::string> vendors = vendors_for(names, manifests);
  const bool adds_holders =
      use == CollectorUse::kView || (given == nullptr && use != CollectorUse::kExactView);
  const bool adds_all = use == CollectorUse::kServer && given == nullptr;
  std::vector<std::string> lists;
  for (const Manifest* one : manifests) {
    if (!one->vendor.empty() && !vendors.contains(one->vendor)) continue;
    if (one->lists_cards() && one->is_default) lists.push_back(one->name);
    const bool is_wanted =
        one->is_about_host ? given == nullptr && use != CollectorUse::kDoctor : adds_holders;
    if ((is_wanted && one->is_default_in_views) || (adds_all && one->is_default_in_server))
      names.push_back(one->name);
  }
  names.insert(names.begin(), lists.begin(), lists.end());
  tree.set("collectors", joined(names, ","),
           given == nullptr ? std::string("the command") : given->origin);
}

}  // namespace gpusonde
