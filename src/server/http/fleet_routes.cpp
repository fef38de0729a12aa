// Hosts, cards and inventories, as they are now.
#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "model/devices.hpp"
#include "model/resources.hpp"
#include "output/compat/inventory.hpp"
#include "output/formats/device_json.hpp"
#include "output/formats/json.hpp"
#include "output/formats/json_value.hpp"
#include "output/formats/statements.hpp"
#include "output/views/status.hpp"
#include "server/http/answers.hpp"
#include "server/http/routes.hpp"
#include "server/http/thresholds.hpp"

namespace gpusonde::server {
namespace {

using Pieces = SharedAnswers::Pieces;
using HostText = std::function<std::string(const HostView&)>;

const char* state_of(const HostView& view) {
  if (view.is_waiting) return "waiting";
  if (view.result->failure() == nullptr) return "up";
  return view.result->is_unreachable() ? "unreachable" : "failed";
}

// The names by which people look for a card, beside its id and model.
void add_search_names(Json& object, const Device& card) {
  if (!card.serial.empty()) object["serial"] = card.serial;
  if (!card.address.empty()) object["address"] = card.address;
  std::set<std::string> jobs;
  for (const Holder& holder : card.holders) {
    if (!holder.job.empty()) jobs.insert(holder.job);
  }
  if (!jobs.empty()) object["jobs"] = jobs;
}

Json card_json(const Device& card) {
  Json object{{"uuid", card.id()}, {"state", name_of(card.state)}, {"model", card.model}};
  for (const DeviceNumber& number : kDeviceNumbers) {
    const auto value = card.*number.member;
    if (value && number.role <= Role::kPower) object[number.field] = json_number(*value);
  }
  if (card.state == DeviceState::kSick)
    object.update({{"watch", card.watch}, {"level", name_of(card.level)}});
  if (card.state == DeviceState::kUnknown) object["why"] = name_of(card.why);
  if (card.presence != Presence::kListed) object["presence"] = name_of(card.presence);
  if (!card.subject.parent.empty()) object["parent"] = card.subject.parent;
  if (card.card_index) object["parent_index"] = json_number(*card.card_index);
  if (!card.doubt().empty()) object["doubt"] = card.doubt();
  if (!card.memory_sharing.empty()) object["memory_sharing"] = card.memory_sharing;
  object["users"] = split(card.users(), ",");
  add_search_names(object, card);
  for (const Booking& booking : card.bookings) object["reservations"].push_back(to_json(booking));
  return object;
}

Json host_json(const HostView& view) {
  const Result& result = *view.result;
  Json object{{"host", result.host},
              {"state", state_of(view)},
              {"status", name_of(result.status)},
              {"interval_seconds", json_number(view.interval.count())},
              {"labels", result.labels}};
  if (!result.out_of_service.empty()) object["out_of_service"] = result.out_of_service;
  if (view.runs > 0) object["time"] = format_time(result.time);
  if (result.status != Level::kOk) object["message"] = summary_of(result, statements_of(result));
  Json gpus = Json::array();
  for (const Device& card : devices_of(result)) gpus.push_back(card_json(card));
  object["gpus"] = std::move(gpus);
  return object;
}

// A host at a time. One whose text is empty is left out.
struct HostPieces {
  std::string operator()() {
    if (!head.empty()) return std::exchange(head, {});
    while (done < hosts.size()) {
      const std::string text = text_of(*std::exchange(hosts[done++], nullptr));
      if (!text.empty()) return std::exchange(lead, separator) + text;
    }
    return std::exchange(tail, {});
  }

  HostViews hosts;
  HostText text_of;
  std::string head = "[";
  std::string lead = "\n";
  std::string separator = ",\n";
  std::string tail = "\n]\n";
  size_t done = 0;
};

// Of the host that the parameter "host" names, or of all. JSON unless there is a `csv_head`.
Response answer_for_hosts(const Call& call, Response response, const HostText& text_of,
                          const std::string& csv_head = {}) {
  const auto begin = [&table = call.backend.hosts, host = call.parameter("host"), text_of,
                      csv_head]() -> Pieces {
    const HostViews hosts = table.chosen(host);
    if (csv_head.empty()) return HostPieces{hosts, text_of};
    return HostPieces{hosts, text_of, csv_head, "", "", ""};
  };
  return call.backend.answers.stream(call.request, std::move(response), begin);
}

Json counts_of(const HostViews& views, Backend::CountedViews& counted) {
  DeviceCounts total{};
  std::map<std::string, size_t> hosts{{"up", 0}, {"unreachable", 0}, {"failed", 0}, {"waiting", 0}};
  counted.resize(views.size());
  for (size_t i = 0; i < views.size(); ++i) {
    auto& [serial, counts] = counted[i];
    if (serial != views[i]->serial || views[i]->is_waiting) {
      serial = views[i]->is_waiting ? 0 : views[i]->serial;
      count_devices(devices_of(*views[i]->result), counts = {});
    }
    std::transform(total.begin(), total.end(), counts.begin(), total.begin(), std::plus());
    ++hosts[state_of(*views[i])];
  }
  std::map<std::string_view, size_t> gpus;
  for (size_t i = 0; i < total.size(); ++i) gpus[kDeviceStateNames.at(i)] = total.at(i);
  return {{"gpus", gpus}, {"hosts", hosts}};
}

Pieces list_hosts(Backend& backend, const std::string& since) {
  const HostTable::Version version = backend.hosts.version();
  HostViews views = backend.hosts.all();
  const auto known = backend.hosts.serial_in(since);
  const Json counts = counts_of(views, backend.counted_views);
  std::string head = json_text({{"schema", kJsonSchema},
                                {"time", format_time(wall_time())},
                                {"version", version.text()},
                                {"only_changes", known.has_value()},
                                {"complete", counts["hosts"]["waiting"] == 0},
                                {"has_history", !backend.history_dir.empty()},
                                {"problems", backend.vitals.get()->problems},
                                {"counts", counts}});
  head.back() = ',';
  // A result that has grown too old has changed without being posted.
  std::erase_if(views, [&](const auto& view) {
    return known && view->serial <= *known && !(view->is_waiting && view->runs > 0);
  });
  const auto text_of = [](const HostView& view) { return json_text(host_json(view)); };
  return HostPieces{std::move(views), text_of, head + R"("hosts":[)", "\n", ",\n", "\n]\n}\n"};
}

bool may_have_device(const Result& result, const std::string& id) {
  const auto is_it = [&](const auto& one) { return one.subject.id == id; };
  const auto has_record = [&](const Collection& one) {
    return one.manifest->is_of_devices() &&
           std::any_of(one.records.begin(), one.records.end(),
                       [&](const Record& record) { return record.id() == id; });
  };
  return std::any_of(result.collections.begin(), result.collections.end(), has_record) ||
         std::any_of(result.unlisted.begin(), result.unlisted.end(), is_it) ||
         std::any_of(result.alerts.begin(), result.alerts.end(), is_it);
}

Json resource_json(const Resource& resource) {
  Json object{{"level", name_of(resource.level)}};
  if (resource.used_mib) object["used_mib"] = json_number(*resource.used_mib);
  if (resource.total_mib) object["total_mib"] = json_number(*resource.total_mib);
  return object;
}

Json placed_card_json(const Device& card) {
  Json object{{"host", card.result->host}};
  object.update(card_json(card));
  return object;
}

}  // namespace

Response get_hosts(const Call& call) {
  return call.backend.answers.stream(call.request, json_answer(""),
                                     [&backend = call.backend, since = call.parameter("since")] {
                                       return list_hosts(backend, since);
                                     });
}

Response get_host(const Call& call) {
  const auto view = call.backend.hosts.find(call.name);
  if (!view) return unknown_host(call.name);
  Json object = host_json(*view);
  object["notes"] = Json::array();
  for (const Statement& statement : statements_of(*view->result)) {
    if (statement.action.empty() && !statement.is_moot) object["notes"].push_back(statement.line());
  }
  const Resources resources = resources_of(*view->result);
  if (resources.ram) object["ram"] = resource_json(*resources.ram);
  for (const Resource& disk : resources.disks) object["disks"][disk.name] = resource_json(disk);
  object["thresholds"] = thresholds_json(*view->result);
  object["result"] = Json::parse(format_json(*view->result));
  object["inventory"] = Json::parse(views::host_inventory_json(*view->result));
  return json_answer(json_text(object) + "\n");
}

Response get_gpus(const Call& call) {
  const std::string state = call.parameter("state");
  if (!state.empty() && std::find(kDeviceStateNames.begin(), kDeviceStateNames.end(), state) ==
                            kDeviceStateNames.end()) {
    throw UserError("The state is free, busy, idle, reserved, sick or unknown, and not " +
                    in_quotes(state) + ".");
  }
  if (call.wants_csv() && !state.empty())
    throw UserError("CSV has every state. Leave out 'state'.");
  if (call.wants_csv()) {
    const auto rows = [](const HostView& view) {
      return views::status_csv_rows(*view.result, false);
    };
    return answer_for_hosts(call, csv_answer("", "gpus"), rows, views::status_csv({}, false));
  }
  return answer_for_hosts(call, json_answer(""), [state](const HostView& view) {
    std::vector<std::string> cards;
    for (const Device& card : devices_of(*view.result)) {
      if (state.empty() || state == name_of(card.state))
        cards.push_back(json_text(placed_card_json(card)));
    }
    return joined(cards, ",\n");
  });
}

Response get_gpu(const Call& call) {
  const auto turn = call.backend.answers.take_turn();
  Json found;
  for (const auto& view : call.backend.hosts.all()) {
    if (!may_have_device(*view->result, call.name)) continue;
    for (const Device& card : devices_of(*view->result)) {
      // A card that has moved may still be missed where it was.
      if (card.id() == call.name && (found.is_null() || card.presence == Presence::kListed))
        found = placed_card_json(card);
    }
  }
  if (found.is_null())
    return error_answer(404, "No host lists " + in_quotes(call.name) +
                                 " now. /api/v1/events?gpu= tells where it has been.");
  return json_answer(json_text(found) + "\n");
}

Response get_results(const Call& call) {
  return answer_for_hosts(
      call, json_answer(""),
      [collectors = split(call.parameter("records"), ",")](const HostView& view) {
        return format_json(*view.result, collectors);
      });
}

Response get_inventory(const Call& call) {
  if (call.wants_csv()) {
    const auto rows = [](const HostView& view) { return views::inventory_csv_rows(*view.result); };
    return answer_for_hosts(call, csv_answer("", "inventory"), rows, views::inventory_csv({}));
  }
  return answer_for_hosts(call, json_answer(""), [](const HostView& view) {
    return views::host_inventory_json(*view.result);
  });
}

}  // namespace gpusonde::server
