#include "engine/probe/vendors.hpp"

#include <algorithm>

namespace gpusonde {
namespace {

bool lacks_cards(const Collection& one) {
  return one.manifest->lists_cards() && one.failure && (one.finds_no_devices || one.is_moot());
}

void excuse(Collection& collection, ProbeState& state) {
  if (const auto kept = state.collectors.find(collection.manifest->name);
      kept != state.collectors.end())
    kept->second.watches.clear();
  // One for all hosts, since a server holds it several times for each.
  static const SharedValue no_card(Problem{Outcome::kSkipped, Reason::kNoDevices, "No such card."});
  if (collection.is_moot()) {
    collection.failure = no_card;
  } else {
    collection = empty_collection(collection.manifest, collection.watches, no_card);
  }
}

}  // namespace

void excuse_absent_vendors(Result& result, ProbeState& state) {
  bool can_excuse = std::ranges::any_of(result.collections, [](const Collection& one) {
    return one.manifest->lists_cards() && !lacks_cards(one);
  });
  for (const Collection& list : result.collections) {
    if (!lacks_cards(list) || !std::exchange(can_excuse, true)) continue;
    const std::string& vendor = list.manifest->vendor;
    for (Collection& collection : result.collections) {
      if (collection.manifest->vendor == vendor) excuse(collection, state);
    }
  }
}

}  // namespace gpusonde
