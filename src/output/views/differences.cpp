#include "output/views/differences.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/host_range.hpp"
#include "base/text.hpp"
#include "model/traits.hpp"
#include "output/formats/grid.hpp"
#include "output/formats/json_value.hpp"

namespace gpusonde::views {
namespace {

using HostNames = std::vector<std::string>;

struct Difference {
  std::string_view trait;
  std::vector<std::pair<std::string, HostNames>> values;  // The most common first.
};

struct ModelGroup {
  std::set<std::string> hosts;
  std::array<std::map<std::string, HostNames>, kTraits.size()> hosts_by_value;

  std::vector<Difference> differences() const {
    std::vector<Difference> all;
    for (size_t i = 0; i < kTraits.size(); ++i) {
      const auto& values = hosts_by_value.at(i);
      const bool is_even =
          values.empty() ||
          (values.size() == 1 && values.begin()->first.find(kValueSeparator) == std::string::npos);
      if (is_even) continue;
      Difference& added =
          all.emplace_back(Difference{kTraits.at(i).name, {values.begin(), values.end()}});
      std::ranges::stable_sort(added.values, std::greater(),
                               [](const auto& one) { return one.second.size(); });
    }
    return all;
  }
};

std::map<std::string, ModelGroup> groups_by_model(const Results& results) {
  std::map<std::string, ModelGroup> groups;
  for (const Result* result : results) {
    const std::vector<Device> devices = devices_of(*result);
    for (size_t i = 0; i < kTraits.size(); ++i) {
      for (const auto& [model, value] : values_by_model(kTraits.at(i), devices)) {
        groups[model].hosts.insert(result->host);
        groups[model].hosts_by_value.at(i)[value].push_back(result->host);
      }
    }
  }
  return groups;
}

HostNames hosts_not_read(const Results& results) {
  HostNames hosts;
  for (const Result* result : results) {
    if (!has_read_cards(*result)) hosts.push_back(result->host);
  }
  return hosts;
}

// Those that were read, and told no trait of any card.
HostNames hosts_without_traits(const Results& results,
                               const std::map<std::string, ModelGroup>& groups) {
  HostNames hosts;
  for (const Result* result : results) {
    const auto has_it = [&](const auto& group) {
      return group.second.hosts.contains(result->host);
    };
    if (has_read_cards(*result) && std::ranges::none_of(groups, has_it))
      hosts.push_back(result->host);
  }
  return hosts;
}

}  // namespace

std::string differences_text(const Results& results, const Style& style) {
  std::string text;
  const auto groups = groups_by_model(results);
  for (const auto& [model, group] : groups) {
    const std::vector<Difference> differences = group.differences();
    text += style.bold(model) + " on " + counted(group.hosts.size(), "host") +
            (differences.empty() ? ": no differences\n" : ":\n");
    for (const Difference& difference : differences) {
      std::vector<std::string> parts;
      parts.reserve(difference.values.size());
      for (const auto& [value, hosts] : difference.values)
        parts.push_back(value + ": " + fold_hosts(hosts));
      text +=
          wrapped(std::string(difference.trait) + " " + joined(parts, "; "), style.width, 2) + "\n";
    }
  }
  if (const HostNames silent = hosts_without_traits(results, groups); !silent.empty())
    text += "Not compared, since they tell no driver, VBIOS or setting: " +
            shortened(fold_hosts(silent), 200) + ".\n";
  const HostNames unread = hosts_not_read(results);
  if (unread.empty()) return text;
  return text + "Not read in full: " + shortened(fold_hosts(unread), 200) +
         ". 'gpusonde status' tells why.\n";
}

std::string differences_json(const Results& results) {
  Json list = Json::array();
  const auto groups = groups_by_model(results);
  for (const auto& [model, group] : groups) {
    for (const Difference& difference : group.differences()) {
      Json values = Json::array();
      for (const auto& [value, hosts] : difference.values)
        values.push_back({{"value", value}, {"hosts", hosts}});
      list.push_back(
          {{"model", model}, {"trait", difference.trait}, {"values", std::move(values)}});
    }
  }
  return json_text({{"differences", std::move(list)},
                    {"not_read", hosts_not_read(results)},
                    {"not_compared", hosts_without_traits(results, groups)}}) +
         "\n";
}

}  // namespace gpusonde::views
