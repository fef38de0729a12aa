#include "support/machine.hpp"

#include <algorithm>
#include <filesystem>

#include "base/text.hpp"
#include "remote/local_link.hpp"
#include "remote/runner_script.hpp"
#include "remote/runner_transport.hpp"

namespace gpusonde::test {
namespace {

namespace fs = std::filesystem;

ScriptedHost::MakeTransport runner_in(const Workspace& workspace) {
  return [&workspace](EventLoop& loop, const ProbeSettings& settings) {
    std::vector<const Manifest*> manifests;
    for (const CollectorPlan& plan : *settings.collectors) manifests.push_back(plan.manifest);
    std::vector<Template> moved;
    for (const Template* pattern : templates_of(manifests)) {
      moved.push_back(*pattern);
      for (std::string& word : moved.back().words) {
        if (pattern->reads_files) word.insert(0, workspace.path("root"));
      }
    }
    std::vector<const Template*> templates;
    templates.reserve(moved.size());
    for (const Template& pattern : moved) templates.push_back(&pattern);
    const auto script =
        std::make_shared<const std::string>(runner_script(templates, {workspace.path("bin")}));
    return make_runner_transport(loop, "machine", local_links(loop), script, settings.timeout);
  };
}

// Each name that has a line of its own in the help, in its quotes.
std::string listed_in(const std::string& help) {
  std::string listed;
  for (const std::string_view line : lines_of(help)) {
    const Strings words = split(line, " ");
    if (!line.starts_with('"') || !words.back().ends_with('"')) continue;
    for (const std::string& word : words) listed += word + "\n";
  }
  return listed;
}

}  // namespace

std::string address(int card) {
  return fmt::format("0000:{:02x}:00.0", 0x1a + card);
}

std::string serial(int card) {
  return fmt::format("16501240142{:02}", card);
}

Fields healthy_card(int card, const std::string& model) {
  return {{"index", std::to_string(card)},
          {"uuid", uuid(card)},
          {"name", model},
          {"pci.bus_id", fmt::format("00000000:{:02X}:00.0", 0x1a + card)},
          {"serial", serial(card)},
          {"driver_version", "590.48.01"},
          {"vbios_version", "96.00.A5.00.01"},
          {"platform.chassis_serial_number", ""},
          {"utilization.gpu", "90"},
          {"memory.used", "19818"},
          {"memory.total", "81559"},
          {"temperature.gpu", "59"},
          {"temperature.memory", "64"},
          {"temperature.gpu.tlimit", "26"},
          {"power.draw", "631.95"},
          {"pstate", "P0"},
          {"clocks.current.sm", "1980"},
          {"clocks.max.graphics", "1980"},
          {"enforced.power.limit", "700.00"},
          {"ecc.mode.current", "Enabled"},
          {"clocks_event_reasons.sw_power_cap", "Not Active"},
          {"clocks_event_reasons.sw_thermal_slowdown", "Not Active"},
          {"fan.speed", "[N/A]"},
          {"compute_mode", "Default"},
          {"mig.mode.current", "Disabled"},
          {"gpu_recovery_action", "None"},
          {"clocks_event_reasons.hw_slowdown", "Not Active"},
          {"clocks_event_reasons.hw_thermal_slowdown", "Not Active"},
          {"clocks_event_reasons.hw_power_brake_slowdown", "Not Active"},
          {"clocks_event_reasons_counters.sw_power_cap", "15814595384"},
          {"clocks_event_reasons_counters.sw_thermal_slowdown", "0"},
          {"clocks_event_reasons_counters.hw_thermal_slowdown", "0"},
          {"clocks_event_reasons_counters.hw_power_brake_slowdown", "0"},
          {"ecc.errors.uncorrected.volatile.total", "0"},
          {"ecc.errors.corrected.volatile.total", "0"},
          {"ecc.errors.uncorrected.aggregate.sram.thresholdExceeded", "No"},
          {"remapped_rows.correctable", "0"},
          {"remapped_rows.uncorrectable", "0"},
          {"remapped_rows.pending", "No"},
          {"remapped_rows.failure", "No"},
          {"remapped_rows.histogram.max", "2560"},
          {"remapped_rows.histogram.low", "0"},
          {"retired_pages.single_bit_ecc.count", "[N/A]"},
          {"retired_pages.double_bit.count", "[N/A]"},
          {"retired_pages.pending", "[N/A]"},
          {"pcie.link.gen.gpucurrent", "5"},
          {"pcie.link.gen.max", "5"},
          {"pcie.link.width.current", "16"},
          {"pcie.link.width.max", "16"},
          {"fabric.state", "Completed"},
          {"fabric.status", "Success"},
          {"fabric.health.summary", "N/A"},
          {"fabric.health.bandwidth", "N/A"}};
}

std::string xid_line(double seconds, int card, const std::string& words) {
  return fmt::format("[{:12.6f}] NVRM: Xid (PCI:{}): {}\n", seconds, address(card).substr(0, 10),
                     words);
}

Machine::Machine(int card_count, const Strings& settings, const std::string& model)
    : ScriptedHost(Strings{"collectors=default"} + settings, runner_in(workspace)) {
  replies.clear();
  files["/proc/1/comm"] = "systemd\n";
  files["/proc/2/comm"] = "kthreadd\n";
  files["/proc/900/comm"] = "nv-fabricmanage\n";
  fs::remove(workspace.path("bin/nvidia-smi"));
  fs::create_symlink(SOURCE_DIR "/tests/support/machine-smi", workspace.path("bin/nvidia-smi"));
  for (int card = 0; card < card_count; ++card) {
    cards.push_back(healthy_card(card, model));
    put_on_bus(address(card), "0x030200");
    files["/proc/driver/nvidia/gpus/" + address(card) + "/information"] =
        fmt::format("Model: \t\t {}\nGPU UUID: \t {}\nDevice Minor: \t {}\nGPU Excluded:\t No\n",
                    model, uuid(card), card_count - 1 - card);
    answers[kReport] += "GPU " + cards.back()["pci.bus_id"] +
                        "\n    Temperature\n        GPU Slowdown T.Limit Temp   : -2 C\n";
  }
}

void Machine::put_on_bus(const std::string& at, const std::string& pci_class,
                         const std::string& driver) {
  files["/sys/bus/pci/devices/" + at + "/vendor"] = "0x10de\n";
  files["/sys/bus/pci/devices/" + at + "/class"] = pci_class + "\n";
  files.erase("/sys/bus/pci/drivers/nvidia/" + at + "/vendor");
  if (!driver.empty()) files["/sys/bus/pci/drivers/" + driver + "/" + at + "/vendor"] = "0x10de\n";
}

void Machine::set_links(const std::vector<Strings>& links) {
  std::string& text = answers["nvlink -s"] = "";
  for (size_t card = 0; card < links.size(); ++card) {
    Fields& fields = cards.at(card);
    text += fmt::format("GPU {}: {} (UUID: {})\n", fields["index"], fields["name"], fields["uuid"]);
    for (size_t link = 0; link < links[card].size(); ++link) {
      const std::string& word = links[card][link];
      text += fmt::format("\t Link {}: {}\n", link, word == "down" ? "<inactive>" : word + " GB/s");
    }
    if (links[card].empty())
      text += "NVML: Unable to retrieve Nvlink information as all links are inActive\n";
  }
}

void Machine::set_all(const std::string& field, const std::string& value) {
  for (Fields& card : cards) card[field] = value;
}

void Machine::write_all() const {
  fs::remove_all(workspace.path("root"));
  fs::remove_all(workspace.path("bin/answers"));
  for (const auto& [path, content] : files) workspace.write("root" + path, content);
  std::string list;
  for (const Fields& card : cards)
    list +=
        fmt::format("GPU {}: {} (UUID: {})\n", card.at("index"), card.at("name"), card.at("uuid"));
  workspace.write("bin/answers/-L", list);
  workspace.write("bin/answers/table", "+-----------------+\n");
  for (const auto& [arguments, content] : answers)
    workspace.write("bin/answers/" + joined(split(arguments, " "), ""), content);
  std::string table;
  for (size_t card = 0; card < cards.size(); ++card) {
    for (const auto& [field, value] : cards[card])
      table += fmt::format("{}\t{}\t{}\n", card, field, value);
  }
  std::string own_help;
  for (const auto& [field, value] : cards.empty() ? healthy_card(0) : cards[0])
    own_help += "\"" + field + "\"\nWords.\n\n";
  workspace.write("bin/cards", table);
  workspace.write("bin/help", help.empty() ? own_help : help);
  workspace.write("bin/listed", listed_in(help.empty() ? own_help : help));
  workspace.write("bin/calls", "");
  workspace.write("log", "[    0.000000] Linux version 6.1.0\n" + log);
  const std::string path = workspace.path("log");
  workspace.write(
      "bin/dmesg",
      "#!/bin/sh\n" +
          (dmesg_is_allowed
               ? "cat " + path + "*"
               : "echo 'dmesg: read kernel buffer failed: Operation not permitted' >&2; exit 1"));
  const std::string as_journal =
      "sed 's/] /] gpu017 kernel: /' " + path + " | case $* in *-n*) tail -n 1;; *) cat;; esac";
  workspace.write("bin/journalctl", fmt::format("#!/bin/sh\nsleep {}\n", journal_seconds) +
                                        (journal_is_allowed ? as_journal : "true"));
}

Result Machine::run() {
  write_all();
  greeting.uptime_seconds += 60;
  return ScriptedHost::run();
}

Strings Machine::alerts_after(int runs) {
  while (--runs > 0) run();
  return alerts();
}

size_t Machine::starts() const {
  const std::string calls = workspace.read("bin/calls");
  return static_cast<size_t>(std::count(calls.begin(), calls.end(), '\n'));
}

std::string text_of(const Result& result, const std::string& collector, const std::string& instance,
                    const std::string& output) {
  const Collection& collection = *result.find(collector);
  EXPECT_TRUE(collection.manifest->index_of(output)) << output;
  for (const Record& record : collection.records) {
    if (record.id() != instance) continue;
    const Cell cell = copy_of(record.cell(output));
    if (has_value(cell)) return format_cell(cell);
    return cell == Cell() ? "absent" : "unreadable";
  }
  return "no record";
}

std::string outcome_of(const Result& result, const std::string& collector) {
  const auto& failure = result.find(collector)->failure;
  return failure ? fmt::format("{}/{}", name_of(failure->outcome), failure->reason_name()) : "ok";
}

Strings headlines_of(const Result& result) {
  Strings alerts = alerts_of(result);
  std::erase_if(alerts, [](const std::string& alert) { return alert.ends_with(" folded"); });
  return alerts;
}

}  // namespace gpusonde::test
