// collectd's read plugin "gpusonde": one probe for each host, on the C API.
#include <gpusonde/probe.h>

#include <list>
#include <map>
#include <memory>
#include <stdexcept>

#include "config.hpp"
#include "notifications.hpp"
#include "values.hpp"

namespace collectd {
namespace {

using Text = std::unique_ptr<char, decltype(&gpusonde_free)>;

template <typename Value, typename Argument>
Value* checked(Value* (*function)(Argument, char**), std::type_identity_t<Argument> argument) {
  char* error = nullptr;
  Value* value = function(argument, &error);
  const Text message(error, gpusonde_free);
  if (value == nullptr) throw std::runtime_error(message ? message.get() : "Out of memory.");
  return value;
}

Json parsed(char* text) {
  return Json::parse(Text(text, gpusonde_free).get());
}

// Hosts with the same plugins share it.
const Json& collectors_for(const Json& settings) {
  static std::map<Json, Json> described;
  Json choice = Json::object();
  if (settings.contains("plugins")) choice["plugins"] = settings["plugins"];
  Json& known = described[choice];
  if (known.is_null())
    known = parsed(checked(gpusonde_describe, choice.dump().c_str())).at("collectors");
  return known;
}

// collectd never runs two reads of one callback at once.
class Host {
 public:
  explicit Host(const Json& settings)
      : probe_(checked(gpusonde_probe_open, settings.dump().c_str()), gpusonde_probe_close),
        collectors_(collectors_for(settings)) {
    gpusonde_probe_use_state_file(probe_.get());
  }

  void read() {
    const Json result = parsed(checked(gpusonde_probe_run, probe_.get()));
    dispatch_values(result, collectors_);
    notifier_.tell(result);
  }

 private:
  std::unique_ptr<gpusonde_probe, decltype(&gpusonde_probe_close)> probe_;
  const Json& collectors_;
  Notifier notifier_;
};

std::list<Json>& configured() {
  static std::list<Json> hosts;
  return hosts;
}

template <typename Work>
int guarded(const std::string& subject, const Work& work) noexcept {
  try {
    work();
    return 0;
  } catch (const std::exception& error) {
    plugin_log(LOG_ERR, "gpusonde plugin: %s%s", subject.c_str(), error.what());
    return -1;
  }
}

// A host that is down is a result. Failing for it would make collectd lengthen the interval.
int read_host(user_data_t* data) {
  return guarded("", [&] { static_cast<Host*>(data->data)->read(); });
}

// Each probe is opened here only to be checked, so that a mistake stops the start.
int configure(oconfig_item_t* block) {
  return guarded("", [&] {
    for (Json& settings : hosts_in(*block)) {
      gpusonde_probe_close(checked(gpusonde_probe_open, settings.dump().c_str()));
      configured().push_back(std::move(settings));
    }
  });
}

// After collectd has forked, which an open probe would not survive.
int open_hosts() {
  for (const Json& settings : std::exchange(configured(), {})) {
    const std::string host = settings.value("host", "");
    guarded(host + ": ", [&] {
      const std::string name = std::string(kPlugin) + "/" + host;
      const user_data_t data{new Host(settings), [](void* own) { delete static_cast<Host*>(own); }};
      plugin_register_complex_read(kPlugin, name.c_str(), read_host, 0, &data);
    });
  }
  return 0;
}

}  // namespace
}  // namespace collectd

extern "C" __attribute__((visibility("default"))) void module_register() {
  plugin_register_complex_config(collectd::kPlugin, collectd::configure);
  plugin_register_init(collectd::kPlugin, collectd::open_hosts);
}
