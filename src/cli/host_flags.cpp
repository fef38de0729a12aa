#include "cli/host_flags.hpp"

#include <unistd.h>

#include <algorithm>
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace gpusonde::cli {
namespace {

void add_configured(const ConfigFile& config, HostList& list) {
  for (const ConfiguredProbes& probes : config.probes) {
    for (const std::string& host : probes.hosts) list.add_expression(host, probes.origin);
    for (const ListedHost& host : probes.hosts_from_files) list.add(host);
  }
}

}  // namespace

std::vector<Flag> HostFlags::around(std::vector<Flag> own) {
  std::vector<Flag> flags{
      list_flag("hosts", "HOSTS...",
                "Names, ranges such as 'gpu[01-12]', USER@HOST:PORT, or - for the standard input",
                arguments_),
      list_flag("--hosts-file", "FILE",
                "Read hosts from a list, a table with a host column, or the output of "
                "ansible-inventory --list",
                files_)};
  for (Flag& flag : own) flags.push_back(std::move(flag));
  settings.add_target(flags);
  settings.add_login(flags);
  settings.add_collectors(flags);
  settings.add_watches(flags);
  settings.add_state(flags);
  settings.add_general(flags);
  return flags;
}

bool HostFlags::names_any() const {
  return !arguments_.empty() || !files_.empty() || settings.from_flags().find("host") != nullptr;
}

bool HostFlags::is_one_machine() const {
  const SettingsTree& given = settings.from_flags();
  return given.find("protocol:local") != nullptr || given.find("protocol:replay") != nullptr;
}

bool HostFlags::reads_standard_input() const {
  const auto has_dash = [](const std::vector<std::string>& words) {
    return std::find(words.begin(), words.end(), "-") != words.end();
  };
  return has_dash(arguments_) || has_dash(files_) ||
         (!names_any() && !is_one_machine() && settings.config().probes.empty());
}

void HostFlags::add_standard_input(HostList& list) {
  if (!standard_input_)
    standard_input_ = read_descriptor(STDIN_FILENO, "the standard input", limits::kStoredBytes);
  list.add_file(standard_input_.value_or(""), "the standard input");
}

HostList HostFlags::hosts() {
  HostList list;
  const SettingsTree& given = settings.from_flags();
  if (const Setting* host = given.find("host")) list.add_expression(host->value, "-H");
  if (is_one_machine()) {
    if (!arguments_.empty() || !files_.empty())
      throw UserError("--local and --replay take no list of hosts.");
    if (list.hosts().empty()) list.add({});
    return list;
  }
  for (const std::string& argument : arguments_) {
    argument == "-" ? add_standard_input(list) : list.add_expression(argument, "the host list");
  }
  for (const std::string& file : files_)
    file == "-" ? add_standard_input(list) : list.add_path(file);
  if (!names_any()) {
    add_configured(settings.config(), list);
    if (list.hosts().empty() && isatty(STDIN_FILENO) == 0) add_standard_input(list);
  }
  if (list.hosts().empty() && settings.has_config())
    throw UserError(
        "There are no hosts. Add a [[probe]] with hosts to the configuration, or name some.");
  if (list.hosts().empty()) {
    throw UserError(
        "There are no hosts. Name some, as in 'gpu[01-12]', or use --hosts-file, --config or "
        "--local.");
  }
  return list;
}

}  // namespace gpusonde::cli
