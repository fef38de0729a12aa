#include "settings/config_file.hpp"

// toml++ 3.3 asserts on some malformed keys, which it goes on to report properly without that.
#define TOML_ASSERT(expression) static_cast<void>(0)
#include <toml++/toml.h>

#include <algorithm>

#include "model/error.hpp"
#include "model/host_range.hpp"
#include "model/limits.hpp"
#include "model/text.hpp"
#include "system/files.hpp"

namespace gpusonde {
namespace {

constexpr int64_t kVersion = 1;
constexpr size_t kMostDotsInLine = 1000;

class Reader {
 public:
  explicit Reader(const std::string& name) : name_(name) {}

  ConfigFile read(const toml::table& root) {
    ConfigFile config;
    for (const auto& [key, node] : root) {
      if (key == "version") {
        if (node.value<int64_t>() != kVersion) {
          fail(node, node.is_integer() ? "this gpusonde reads only 'version = 1'. Upgrade it"
                                       : "write 'version = 1', without quotes");
        }
      } else if (key == "probe") {
        read_probes(node, config);
      } else if (key == "server" && node.is_table()) {
        flatten(node, "server", config.server);
        compile_server_settings(config.server);
      } else if (key == "receiver") {
        read_receivers(node, config);
      } else {
        flatten(node, std::string(key.str()), config.defaults);
      }
    }
    return config;
  }

 private:
  std::string origin_of(const toml::node& node) const {
    return "line " + std::to_string(node.source().begin.line) + " of " + in_quotes(name_);
  }

  [[noreturn]] void fail(const toml::node& node, const std::string& why) const {
    throw UserError("At " + origin_of(node) + ", " + why + ".");
  }

  void read_receivers(const toml::node& node, ConfigFile& config) const {
    if (!node.is_array_of_tables()) fail(node, "write [[receiver]], with two pairs of brackets");
    for (const toml::node& entry : *node.as_array()) {
      SettingsTree tree;
      flatten(entry, "receiver", tree);
      ReceiverSettings added = compile_receiver(tree, origin_of(entry));
      const auto has_name = [&](const ReceiverSettings& known) { return known.name == added.name; };
      if (std::any_of(config.receivers.begin(), config.receivers.end(), has_name)) {
        fail(entry, "there is already a receiver " + in_quotes(added.name) + ". Give each a name");
      }
      config.receivers.push_back(std::move(added));
    }
  }

  void read_probes(const toml::node& node, ConfigFile& config) {
    if (!node.is_array_of_tables()) fail(node, "write [[probe]], with two pairs of brackets");
    for (const toml::node& entry : *node.as_array()) {
      ConfiguredProbes& probes = config.probes.emplace_back();
      probes.origin = origin_of(entry);
      for (const auto& [key, value] : *entry.as_table()) {
        if (key == "hosts") {
          probes.hosts = read_hosts(value);
        } else {
          flatten(value, std::string(key.str()), probes.settings);
        }
      }
      for (const std::string& host : probes.hosts) {
        config.probes_by_host.emplace(lower_case(parse_host_spec(host).host),
                                      config.probes.size() - 1);
      }
      if (probes.hosts.empty())
        fail(entry, R"(the probe needs hosts, in lower case, as in hosts = ["gpu[01-12]"])");
    }
  }

  std::vector<std::string> read_hosts(const toml::node& node) {
    const std::string expression = joined(split(text_of(node), "\n"), ",");
    std::vector<std::string> hosts;
    try {
      hosts = expand_hosts(expression);
      for (const std::string& host : hosts) parse_host_spec(host);
    } catch (const UserError& error) {
      throw UserError("At " + origin_of(node) + ": " + error.what());
    }
    host_count_ += hosts.size();
    if (host_count_ > limits::kHosts) fail(node, "the probes pass the limit of 100,000 hosts");
    return hosts;
  }

  std::string text_of(const toml::node& node) const {
    if (const auto* text = node.as_string()) return text->get();
    if (const auto* integer = node.as_integer()) return std::to_string(integer->get());
    if (const auto* number = node.as_floating_point()) return format_number(number->get());
    if (const auto* boolean = node.as_boolean()) return boolean->get() ? "true" : "false";
    if (node.is_table())
      fail(node,
           "only [[probe]] and [[receiver]] are lists of tables, and the value must be a string, "
           "number, boolean or list");
    if (!node.is_array()) fail(node, "the value must be a string, number, boolean or list");
    std::string lines;
    for (const toml::node& item : *node.as_array()) lines += text_of(item) + "\n";
    return lines;
  }

  void flatten(const toml::node& node, const std::string& path, SettingsTree& tree) const {
    if (!node.is_table()) return tree.set(path, text_of(node), origin_of(node));
    for (const auto& [key, value] : *node.as_table()) {
      flatten(value, path + ":" + std::string(key.str()), tree);
    }
  }

  const std::string& name_;
  size_t host_count_ = 0;
};

// toml++ recurses once for each part of a dotted key, without a limit.
void check_key_depth(std::string_view text, const std::string& name) {
  for (const std::string_view line : lines_of(text)) {
    const std::string_view key = line.substr(0, line.find('='));
    const bool is_list_item = trimmed(key).starts_with('"') && key.find(',') != std::string::npos;
    if (!is_list_item &&
        static_cast<size_t>(std::count(key.begin(), key.end(), '.')) > kMostDotsInLine) {
      throw UserError("A key in " + in_quotes(name) + " has more parts than any setting.");
    }
  }
}

}  // namespace

SettingsTree ConfigFile::settings_for(std::string_view host) const {
  SettingsTree settings = defaults;
  for (auto [one, end] = probes_by_host.equal_range(lower_case(host)); one != end; ++one) {
    settings.override_with(probes[one->second].settings);
  }
  return settings;
}

void check_probes(const ConfigFile& config, const Manifests& manifests) {
  for (const ConfiguredProbes& probes : config.probes) {
    SettingsTree merged = config.defaults;
    merged.override_with(probes.settings);
    try {
      compile_settings(merged, manifests);
    } catch (const UserError& error) {
      if (std::string_view(error.what()).find("(from line ") != std::string_view::npos) throw;
      throw UserError("For the probe at " + probes.origin + ": " + error.what());
    }
  }
}

ConfigFile parse_config(std::string_view text, const std::string& name) {
  check_key_depth(text, name);
  try {
    return Reader(name).read(toml::parse(text));
  } catch (const toml::parse_error& error) {
    throw UserError(
        "At line " + std::to_string(error.source().begin.line) + " of " + in_quotes(name) +
        " is text that is not valid TOML: " + printable(error.description(), 200) + ".");
  }
}

ConfigFile read_config(const std::string& path) {
  return parse_config(read_text_file(path, "the configuration file", limits::kConfigBytes), path);
}

}  // namespace gpusonde
