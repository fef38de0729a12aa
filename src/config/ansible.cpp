// The output of `ansible-inventory --list`. It may hold passwords, so no value of it is repeated.
#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "config/host_list.hpp"

namespace gpusonde {
namespace {

using nlohmann::json;

class HostReader {
 public:
  HostReader(const std::string& host, const json& variables, const std::string& file)
      : listed_{host, {}}, variables_(variables), origin_("the inventory " + file) {}

  ListedHost read() {
    copy("protocol:ssh:address", {"ansible_host", "ansible_ssh_host"});
    copy("protocol:ssh:port", {"ansible_port", "ansible_ssh_port"});
    copy("protocol:ssh:user", {"ansible_user", "ansible_ssh_user"});
    copy("protocol:ssh:identity", {"ansible_ssh_private_key_file", "ansible_private_key_file"});
    if (value_of("ansible_connection") == "local")
      listed_.settings.set("protocol:local", "true", origin_);
    for (const char* name :
         {"ansible_ssh_args", "ansible_ssh_common_args", "ansible_ssh_extra_args"})
      read_jump(name);
    return std::move(listed_);
  }

 private:
  [[noreturn]] void refuse(const char* variable, const std::string& why) const {
    throw UserError("In " + origin_ + ", " + variable + " of " + in_quotes(listed_.name) + " " +
                    why + ".");
  }

  std::string value_of(const char* variable) const {
    const auto found = variables_.find(variable);
    if (found == variables_.end() || found->is_null()) return {};
    const json& value =
        found->contains("__ansible_unsafe") ? found->at("__ansible_unsafe") : *found;
    if (value.is_structured())
      refuse(variable, "is encrypted or is not a plain value. Replace it with the value itself");
    std::string text = value.is_string() ? value.get<std::string>() : value.dump();
    if (text.find("{{") != std::string::npos)
      refuse(
          variable,
          "is a {{ template }}, which only Ansible can fill in. Replace it with the value itself");
    return text;
  }

  void copy(const char* path, std::initializer_list<const char*> names) {
    for (const char* name : names) {
      if (std::string value = value_of(name); !value.empty())
        return listed_.settings.set(path, std::move(value), origin_);
    }
  }

  // "-J bastion", "-o ProxyJump=bastion", or "-o ProxyCommand='ssh -W %h:%p -q bastion'".
  void read_jump(const char* variable) {
    std::vector<std::string> words = split(value_of(variable), " \t\"'=");
    std::erase(words, "-q");
    words.emplace_back();
    for (size_t i = 0; i + 1 < words.size(); ++i) {
      const std::string word = lower_case(words[i]);
      if (words[i].size() > 2 && words[i].starts_with("-J")) {
        listed_.settings.set("protocol:ssh:jump", words[i].substr(2), origin_);
      } else if (words[i] == "-J" || word.ends_with("proxyjump")) {
        listed_.settings.set("protocol:ssh:jump", words[i + 1], origin_);
      } else if (word.ends_with("proxycommand")) {
        listed_.settings.set(
            "protocol:ssh:jump",
            host_of_command(variable, {words.begin() + static_cast<long>(i) + 1, words.end()}),
            origin_);
      }
    }
  }

  std::string host_of_command(const char* variable, std::vector<std::string> words) const {
    // It ends where the next option of the outer ssh begins.
    words.erase(std::find_if(
                    words.begin(), words.end(),
                    [](const std::string& word) { return word.empty() || word.starts_with("-o"); }),
                words.end());
    const size_t before = words.size();
    std::erase_if(words, [](const std::string& word) {
      return word == "ssh" || word == "-W" || word == "%h:%p";
    });
    if (words.size() != 1 || before != 4) {
      refuse(variable,
             "has a ProxyCommand that gpusonde cannot follow. Use ProxyJump, or move it to the ssh "
             "configuration");
    }
    return words.front();
  }

  ListedHost listed_;
  const json& variables_;
  std::string origin_;
};

}  // namespace

std::vector<ListedHost> read_ansible_inventory(std::string_view text, const std::string& name) {
  try {
    const json root = json::parse(text);
    const json none = json::object();
    const json& variables = root.contains("_meta") ? root.at("_meta").at("hostvars") : none;
    std::vector<ListedHost> hosts;
    std::set<std::string> seen;
    // A host without variables is only in its groups.
    for (const auto& group : root.items()) {
      if (group.key() == "_meta" || !group.value().contains("hosts")) continue;
      for (const std::string& host : group.value().at("hosts").get<std::vector<std::string>>()) {
        if (!seen.insert(host).second) continue;
        hosts.push_back(
            HostReader(host, variables.contains(host) ? variables.at(host) : none, name).read());
      }
    }
    return hosts;
  } catch (const json::parse_error& error) {
    throw UserError(name + " is not valid JSON, at byte " + std::to_string(error.byte) + ".");
  } catch (const json::exception&) {
    throw UserError(name + " is not the output of 'ansible-inventory --list'.");
  }
}

}  // namespace gpusonde
