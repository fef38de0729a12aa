#include "config/host_list.hpp"

#include <utility>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace gpusonde {

void HostList::add(ListedHost host) {
  // Repeats are dropped, but each costs its time.
  if (++namings_ > 3 * limits::kHosts)
    throw UserError(
        "With its repeats, the list names more than 100000 hosts several times over. Remove "
        "those.");
  std::string key = lower_case(host.name);
  for (const auto& [path, setting] : host.settings.entries())
    key += "\n" + path + "=" + setting.value;
  if (!keys_.insert(std::move(key)).second) return;
  if (hosts_.size() == limits::kHosts) {
    throw UserError("The list names more than 100000 hosts. Split it into several lists.");
  }
  hosts_.push_back(std::move(host));
}

void HostList::add_expression(std::string_view expression, const std::string& origin) {
  for (const std::string& text : expand_hosts(expression)) {
    const HostSpec spec = parse_host_spec(text);
    ListedHost host{spec.host, {}};
    if (!spec.user.empty()) host.settings.set("protocol:ssh:user", spec.user, origin);
    if (spec.port != 0) host.settings.set("protocol:ssh:port", std::to_string(spec.port), origin);
    add(std::move(host));
  }
}

void HostList::add_file(std::string_view text, const std::string& name) {
  if (text.find('\0') != std::string_view::npos) {
    throw UserError(name + " is UTF-16 or binary. Save it as UTF-8 text.");
  }
  const std::vector<std::string_view> lines = lines_of(text);
  size_t number = 0;
  bool is_first = true;
  for (const std::string_view raw : lines) {
    const std::string_view line = trimmed(raw.substr(0, raw.find('#')));
    ++number;
    if (line.empty()) continue;
    if (std::exchange(is_first, false) && line.starts_with('{')) {
      for (ListedHost& host : read_ansible_inventory(text, name)) add(std::move(host));
      return;
    }
    const std::string origin = "line " + std::to_string(number) + " of " + name;
    try {
      add_expression(line, origin);
    } catch (const UserError& error) {
      const bool is_inventory =
          line.find('=') != std::string_view::npos || line.ends_with(':') || line.starts_with('[');
      throw UserError(
          "At " + origin + ": " + error.what() +
          (is_inventory
               ? " For an Ansible inventory, give the output of 'ansible-inventory --list'."
               : ""));
    }
  }
}

}  // namespace gpusonde
