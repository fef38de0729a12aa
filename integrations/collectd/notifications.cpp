#include "notifications.hpp"

#include <array>
#include <set>

namespace collectd {
namespace {

struct Notice {
  int severity = NOTIF_OKAY;
  std::string message;
  std::string action = {};
  bool is_folded = false;
  std::string collector = {};
};

bool has_failed(const Json& collection) {
  const std::string outcome = collection.value("outcome", "ok");
  return outcome != "ok" && outcome != "skipped";
}

void dispatch_notice(const Json& result, const std::string& instance, const std::string& watch,
                     const Notice& notice) {
  notification_t notification{};
  notification.severity = notice.severity;
  notification.time = cdtime();
  copy_name(notification.host, result.at("host"));
  copy_text(notification.plugin, kPlugin);
  copy_name(notification.plugin_instance, instance == "host" ? "" : instance);
  copy_text(notification.type, "alert");
  copy_name(notification.type_instance, watch);
  const char* gap = notice.message.ends_with('.') ? " " : ". ";
  copy_text(notification.message,
            notice.message + (notice.action.empty() ? "" : gap + notice.action));
  plugin_dispatch_notification(&notification);
}

}  // namespace

int number_of(const std::string& level) {
  constexpr std::array kLevels{"ok", "warning", "critical"};
  return static_cast<int>(std::find(kLevels.begin(), kLevels.end(), level) - kLevels.begin());
}

std::string trouble_in(const Json& result) {
  for (const Json& collection : result.at("collectors")) {
    if (has_failed(collection)) return collection.at("message");
    if (collection.contains("problems")) return collection["problems"].at(0);
  }
  return result.value("/problems/0"_json_pointer, "");
}

void Notifier::tell(const Json& result) {
  std::map<Name, Notice> standing;
  for (const Json& alert : result.at("alerts")) {
    standing[{alert.at("instance"), alert.at("watch")}] = {
        alert.at("level") == "critical" ? NOTIF_FAILURE : NOTIF_WARNING, alert.at("message"),
        alert.at("action"), alert.contains("caused_by"), alert.at("collector")};
  }
  // A critical alert is most often the cause of the trouble, and has been told.
  if (const std::string trouble = trouble_in(result); !trouble.empty())
    standing[{"host", "unchecked"}] = {NOTIF_WARNING, trouble, "",
                                       result.at("status") == "critical"};

  // After a loss of state a watch counts anew, which is no recovery.
  std::set<Name> undecided;
  for (const Json& breach : result.at("pending"))
    undecided.emplace(breach.at("instance"), breach.at("watch"));

  for (const auto& [name, notice] : standing) {
    if (notice.is_folded && !told_.contains(name)) continue;
    if (std::exchange(told_[name], {notice.severity, notice.collector}).severity != notice.severity)
      dispatch_notice(result, name.first, name.second, notice);
  }
  std::erase_if(told_, [&](const auto& entry) {
    const auto& [instance, watch] = entry.first;
    if (standing.contains(entry.first) || undecided.contains(entry.first) ||
        result.contains("problems") ||
        has_failed(result.at("collectors").value(entry.second.collector, Json::object())))
      return false;
    dispatch_notice(result, instance, watch,
                    {NOTIF_OKAY, "The alert '" + watch + "' on " + instance + " has ended."});
    return true;
  });
}

}  // namespace collectd
