#include "config.hpp"

#include <strings.h>

#include <array>
#include <stdexcept>

namespace collectd {
namespace {

struct Option {
  const char* key;
  const char* path;
};

constexpr std::array kOptions{Option{"User", "protocol:ssh:user"},
                              Option{"Port", "protocol:ssh:port"},
                              Option{"Identity", "protocol:ssh:identity"},
                              Option{"KnownHosts", "protocol:ssh:known-hosts"},
                              Option{"Fingerprint", "protocol:ssh:fingerprint"},
                              Option{"Collectors", "collectors"},
                              Option{"StateDir", "state-dir"}};

bool has_key(const oconfig_item_t& item, const char* key) {
  return strcasecmp(item.key, key) == 0;
}

std::span<const oconfig_item_t> children_of(const oconfig_item_t& item) {
  return {item.children, static_cast<size_t>(item.children_num)};
}

Json values_of(const oconfig_item_t& item) {
  Json values = Json::array();
  for (const oconfig_value_t& one : std::span(item.values, static_cast<size_t>(item.values_num))) {
    if (one.type == OCONFIG_TYPE_STRING) values.push_back(one.value.string);
    if (one.type == OCONFIG_TYPE_BOOLEAN) values.push_back(one.value.boolean != 0);
    if (one.type != OCONFIG_TYPE_NUMBER) continue;
    const double number = one.value.number;
    const bool is_whole = std::abs(number) < 1e15 && std::trunc(number) == number;
    values.push_back(is_whole ? Json(static_cast<int64_t>(number)) : Json(number));
  }
  if (values.empty()) throw std::runtime_error(std::string(item.key) + " needs a value.");
  return values;
}

void apply_option(const oconfig_item_t& item, Json& settings) {
  Json values = values_of(item);
  std::string path;
  std::string keys;
  for (const Option& option : kOptions) {
    if (has_key(item, option.key)) path = option.path;
    keys += std::string(option.key) + ", ";
  }
  if (has_key(item, "Set")) {
    if (values.size() < 2 || !values[0].is_string())
      throw std::runtime_error("Set needs a path and a value, as in: Set \"timeout\" 20");
    path = values[0];
    values.erase(0);
  }
  if (path.empty())
    throw std::runtime_error(std::string("There is no option ") + item.key + " here. There are " +
                             keys + "Set and Host.");
  settings[path] = values.size() == 1 ? values[0] : values;
}

}  // namespace

std::vector<Json> hosts_in(const oconfig_item_t& block) {
  Json shared = Json::object();
  for (const oconfig_item_t& item : children_of(block)) {
    if (!has_key(item, "Host")) apply_option(item, shared);
  }
  std::vector<Json> hosts;
  for (const oconfig_item_t& item : children_of(block)) {
    if (!has_key(item, "Host")) continue;
    Json settings = shared;
    for (const oconfig_item_t& own : children_of(item)) apply_option(own, settings);
    for (const Json& name : values_of(item)) {
      if (!name.is_string()) throw std::runtime_error("Host needs names in quotes.");
      hosts.emplace_back(settings)["host"] = name;
    }
  }
  if (hosts.empty())
    throw std::runtime_error("There are no hosts. Add a line such as: Host \"gpu1\"");
  return hosts;
}

}  // namespace collectd
