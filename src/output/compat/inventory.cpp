#include "output/compat/inventory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "output/formats/grid.hpp"
#include "output/formats/json.hpp"
#include "output/formats/json_value.hpp"
#include "output/formats/sheet.hpp"
#include "output/formats/verdicts.hpp"

namespace gpusonde::views {
namespace {

std::string cell_text(const Record& record, std::string_view output) {
  return format_cell(record.cell(output));
}

// From "KEY=VALUE KEY=VALUE".
std::vector<std::pair<std::string, std::string>> pairs_in(const Record& record,
                                                          std::string_view output) {
  std::vector<std::pair<std::string, std::string>> all;
  for (const std::string& pair : split(cell_text(record, output), " ")) {
    const size_t equals = pair.find('=');
    if (equals != std::string::npos)
      all.emplace_back(pair.substr(0, equals), pair.substr(equals + 1));
  }
  return all;
}

// One host's records, by kind.
struct Inventory {
  explicit Inventory(const Result& result) : collection(result.find(kInventoryCollector)) {
    if (collection == nullptr) return;
    for (const Record& record : collection->records) {
      const std::string kind = cell_text(record, "kind");
      if (kind == "host") host = &record;
      if (kind == "gpu") {
        gpus.push_back(&record);
        for (const char* output : {"index", "pci-address"})
          by_name.try_emplace({output, cell_text(record, output)}, &record);
      }
      if (kind == "switch") switches.push_back(&record);
    }
  }

  std::string of_host(std::string_view output) const {
    return host == nullptr ? "" : cell_text(*host, output);
  }

  const Record* gpu_with(std::string_view output, const std::string& value) const {
    const auto found = by_name.find({output, value});
    return found == by_name.end() ? nullptr : found->second;
  }

  const Collection* collection;
  const Record* host = nullptr;
  std::vector<const Record*> gpus;
  std::vector<const Record*> switches;
  std::map<std::pair<std::string_view, std::string>, const Record*> by_name;
};

void copy_cells(const Record& record, std::initializer_list<const char*> outputs, Json& object) {
  for (const char* output : outputs) add_cell(object, field_name(output), record.cell(output));
}

Json links_of(const Inventory& inventory, const Record& gpu) {
  Json links = Json::array();
  for (const auto& [link, end] : pairs_in(gpu, "nvlinks")) {
    const size_t slash = std::min(end.find('/'), end.size());
    Json object{{"link", parse_integer(link).value_or(0)},
                {"remote_address", end.substr(0, slash)}};
    if (slash < end.size())
      object["remote_link"] = parse_integer(end.substr(slash + 1)).value_or(0);
    if (const Record* peer = inventory.gpu_with("pci-address", end.substr(0, slash)))
      object["remote_gpu"] = peer->id();
    links.push_back(std::move(object));
  }
  return links;
}

Json peers_of(const Inventory& inventory, const Record& gpu) {
  std::map<const Record*, Json> found;  // In the order of the records.
  for (const auto& [output, key] :
       {std::pair("topology", "path"), std::pair("peer-access", "peer_access")}) {
    for (const auto& [index, value] : pairs_in(gpu, output)) {
      if (const Record* peer = inventory.gpu_with("index", index)) found[peer][key] = value;
    }
  }
  Json::object_t peers;
  for (auto& [peer, ways] : found) peers.emplace_back(peer->id(), std::move(ways));
  return peers;
}

Json to_json(const Result& result) {
  const Inventory inventory(result);
  Json root{{"schema", kJsonSchema}, {"host", result.host}};
  if (const std::string problem = inventory_problem(result); !problem.empty())
    root["error"] = problem;
  if (inventory.host == nullptr) return root;
  copy_cells(*inventory.host, {"hostname", "chassis-serial", "driver"}, root);
  root["time"] = format_time(
      Time(std::chrono::seconds(parse_integer(inventory.of_host("read-time")).value_or(0))));
  root["gpus"] = root["switches"] = Json::array();
  for (const Record* gpu : inventory.gpus) {
    Json object{{"uuid", gpu->id()}};
    copy_cells(*gpu,
               {"index", "model", "pci-address", "serial", "minor-number", "vbios", "numa-node"},
               object);
    object["nvlinks"] = links_of(inventory, *gpu);
    object["peers"] = peers_of(inventory, *gpu);
    root["gpus"].push_back(std::move(object));
  }
  for (const Record* one : inventory.switches) {
    root["switches"].push_back(
        {{"pci_address", one->id()}, {"gpus", split(cell_text(*one, "gpus"), " ")}});
  }
  return root;
}

std::string or_dash(const std::string& text) {
  return text.empty() ? "-" : text;
}

std::string cards_grid(const Inventory& inventory, const Style& style) {
  Grid grid("rllllrrrl");
  grid.add({"GPU", "UUID", "MODEL", "PCI", "SERIAL", "MINOR", "NUMA", "LINKS", "VBIOS"});
  for (const Record* gpu : inventory.gpus) {
    const auto cell = [&](std::string_view output) { return or_dash(cell_text(*gpu, output)); };
    // The whole UUID needs a wide terminal.
    grid.add({cell("index"), style.width >= 135 ? std::string(gpu->id()) : short_id(gpu->id()),
              short_model(cell("model")), cell("pci-address"), cell("serial"), cell("minor-number"),
              cell("numa-node"), std::to_string(pairs_in(*gpu, "nvlinks").size()), cell("vbios")});
  }
  return grid.text("  ");
}

std::string paths_grid(const Inventory& inventory) {
  std::vector<std::vector<std::string>> rows{{"PATH"}};
  for (const Record* gpu : inventory.gpus) {
    const auto pairs = pairs_in(*gpu, "topology");
    if (pairs.empty()) return {};
    std::map<std::string, std::string> paths(pairs.begin(), pairs.end());
    rows.front().push_back(cell_text(*gpu, "index"));
    rows.push_back({"GPU " + cell_text(*gpu, "index")});
    for (const Record* other : inventory.gpus)
      rows.back().push_back(or_dash(paths[cell_text(*other, "index")]));
  }
  Grid grid;
  for (std::vector<std::string>& row : rows) grid.add(std::move(row));
  return grid.text("  ");
}

std::string host_text(const Result& result, const Style& style) {
  const Inventory inventory(result);
  std::vector<std::string> facts;
  for (const auto& [label, output] :
       {std::pair("named ", "hostname"), std::pair("driver ", "driver"),
        std::pair("chassis ", "chassis-serial")}) {
    const std::string value = inventory.of_host(output);
    if (!value.empty() && value != result.host) facts.push_back(label + value);
  }
  if (const std::string problem = inventory_problem(result); !problem.empty()) {
    facts.push_back(style.paint(Level::kUnknown, "UNKNOWN") + " " + problem);
  }
  if (const Collection* own = result.find(kInventoryCollector); own != nullptr && own->is_moot())
    facts.emplace_back("no NVIDIA card. 'gpusonde status --format json' names the others");
  std::string text =
      wrapped(style.bold(result.host) + ": " + joined(facts, ", "), style.width, 2) + "\n";
  if (!inventory.gpus.empty()) text += cards_grid(inventory, style) + paths_grid(inventory);
  for (const Record* one : inventory.switches) {
    std::vector<std::string> indexes;
    for (const Record* gpu : inventory.gpus) {
      if (cell_text(*one, "gpus").find(gpu->id()) != std::string::npos)
        indexes.push_back(cell_text(*gpu, "index"));
    }
    text += fmt::format(
        "  NVSwitch {}: {}\n", one->id(),
        indexes.empty() ? "no GPU is known to be on it" : "GPU " + joined(indexes, ", "));
  }
  return text;
}

}  // namespace

std::map<std::string_view, uint64_t> linked_cards_of(const Result& result) {
  std::map<std::string_view, uint64_t> links;
  const Collection* inventory = result.find(kInventoryCollector);
  if (inventory == nullptr) return links;
  for (const Record& record : inventory->records) {
    for (const auto& [peer, path] : pairs_in(record, "topology")) {
      const int64_t index = parse_integer(peer).value_or(-1);
      if (path.starts_with("NV") && index >= 0 && index < 64)
        links[record.id()] |= uint64_t{1} << static_cast<unsigned>(index);
    }
  }
  return links;
}

std::string inventory_problem(const Result& result) {
  // A card that `gpus` calls lost or gone is missing from the inventory.
  for (const Alert& alert : result.alerts) {
    if (!alert.stale && alert.is_of_gone_device()) return alert.message;
  }
  const Collection* collection = result.find(kInventoryCollector);
  if (collection == nullptr) return "The collector 'inventory' does not run here.";
  if (collection->is_moot()) return {};
  if (collection->failure) return collection->failure->message();
  return collection->problems.empty() ? "" : collection->problems.front().message();
}

std::string inventory_table(const Results& results, const Style& style) {
  std::vector<std::string> hosts;
  for (const Result* result : results) hosts.push_back(host_text(*result, style));
  return joined(hosts, "\n");
}

std::string inventory_csv_rows(const Result& result) {
  std::string text;
  const Inventory inventory(result);
  std::string head = csv_text(result.host) + ",";
  for (const char* output : {"hostname", "chassis-serial", "driver"})
    head += csv_text(inventory.of_host(output)) + ",";
  for (const Record* gpu : inventory.gpus) {
    text += head + csv_text(std::string(gpu->id())) + ",";
    for (const char* output : {"index", "model", "pci-address", "serial", "minor-number", "vbios",
                               "numa-node", "nvlinks", "topology", "peer-access"}) {
      text += csv_text(cell_text(*gpu, output)) + ",";
    }
    text += "\n";
  }
  if (const std::string problem = inventory_problem(result); !problem.empty())
    text += head + ",,,,,,,,,,," + csv_text(problem) + "\n";
  return text;
}

std::string inventory_csv(const Results& results) {
  std::string text =
      "host,hostname,chassis_serial,driver,uuid,index,model,pci_address,serial,minor_number,vbios,"
      "numa_node,nvlinks,topology,peer_access,error\n";
  for (const Result* result : results) text += inventory_csv_rows(*result);
  return text;
}

std::string host_inventory_json(const Result& result) {
  return json_text(to_json(result));
}

std::string nvsentinel_json(const Result& result, const std::string& node) {
  const Json own = to_json(result);
  Json root{{"version", "1.0"},
            {"timestamp", own.value("time", "")},
            {"node_name", node},
            {"driver_version", own.value("driver", "")},
            {"chassis_serial", own.value("chassis_serial", Json())},
            {"gpus", Json::array()},
            {"nvswitches", Json::array()}};
  for (const Json& gpu : own.value("gpus", Json::array())) {
    Json links = Json::array();
    for (const Json& link : gpu["nvlinks"]) {
      links.push_back({{"link_id", link["link"]},
                       {"remote_pci_address", link["remote_address"]},
                       {"remote_link_id", link.value("remote_link", -1)}});
    }
    root["gpus"].push_back({{"gpu_id", gpu.value("index", -1)},
                            {"uuid", gpu["uuid"]},
                            {"pci_address", gpu.value("pci_address", "")},
                            {"serial_number", gpu.value("serial", "")},
                            {"device_name", gpu.value("model", "")},
                            {"numa_node", gpu.value("numa_node", -1)},
                            {"nvlinks", std::move(links)}});
    if (gpu.contains("minor_number")) root["gpus"].back()["minor_number"] = gpu["minor_number"];
  }
  for (const Json& one : own.value("switches", Json::array()))
    root["nvswitches"].push_back(one["pci_address"]);
  return json_text(root, 2) + "\n";
}

std::string inventory_json(const Results& results) {
  JsonLines list;
  for (const Result* result : results) list.add(host_inventory_json(*result));
  return list.text();
}

}  // namespace gpusonde::views
