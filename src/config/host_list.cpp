#include "config/host_list.hpp"

#include <filesystem>
#include <functional>
#include <utility>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "config/host_file.hpp"
#include "config/value.hpp"

namespace gpusonde {

void HostList::add(ListedHost host) {
  // Repeats are dropped, but each costs its time.
  if (++namings_ > 3 * limits::kHosts)
    throw UserError(
        "With its repeats, the list names more than 100000 hosts several times over. Remove the "
        "repeated names.");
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
  const HostFile file{name, lines_of(text), std::bind_front(&HostList::add_expression, this)};
  const size_t first = file.next_content(0);
  if (first < file.lines.size() && file.content(first).starts_with('{')) {
    for (ListedHost& host : read_ansible_inventory(text, name)) add(std::move(host));
  } else if (!read_host_table(file)) {
    read_plain_hosts(file);
  }
}

void HostList::add_path(const std::string& path) {
  add_file(read_file(path, "the hosts file", limits::kStoredBytes), in_quotes(path));
}

std::vector<ListedHost> read_hosts_files(const Setting& paths, const std::string& config_path) {
  const Value value("hosts-file", paths);
  if (value.files().empty()) value.refuse("the path of a file");
  std::vector<ListedHost> hosts;
  for (const std::string& given : value.files()) {
    const std::string path = std::filesystem::path(config_path).parent_path() / given;
    HostList list;
    try {
      list.add_path(path);
      // A file that a script is still writing must not make a server drop its hosts.
      if (list.hosts().empty()) throw UserError(in_quotes(path) + " names no host.");
    } catch (const UserError& error) {
      throw UserError("For hosts-file (from " + paths.origin + "): " + error.what());
    }
    hosts.insert(hosts.end(), list.hosts().begin(), list.hosts().end());
  }
  return hosts;
}

}  // namespace gpusonde
