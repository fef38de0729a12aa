// The memo has an entry for each port that has been up, and "run" for the time of the last run.
#include <algorithm>
#include <map>
#include <set>

#include "collectors.hpp"
#include "rdma/downtime.hpp"

namespace linux_host {
namespace {

constexpr const char* kDown = "rdma-down";
constexpr const char* kRun = "run";
constexpr size_t kMostPorts = 4096;

// counters/[els]* are the overruns and the errors of link and symbols.
constexpr std::array kTemplates{
    files("linux.rdma",
          "/sys/class/infiniband/*/ports/*/*state /sys/class/infiniband/*/ports/*/rate "
          "/sys/class/infiniband/*/ports/*/link_layer "
          "/sys/class/infiniband/*/ports/*/counters/[els]* "
          "/sys/class/infiniband/*/ports/*/counters/port_rcv_errors "
          "/sys/class/infiniband/*/device/physfn/vendor"),
};

struct Field {
  gpusonde_output output;
  std::string_view file;  // Empty for an output that is derived.
};

constexpr Field count(const char* name, const char* label, std::string_view file) {
  return {output(name, label, nullptr, GPUSONDE_OUTPUT_COUNTER, nullptr), file};
}

enum Column : size_t { kState, kPhysicalState, kLinkLayer, kRate, kDowntime, kLinkDowned };

constexpr std::array kFields{
    Field{output("state", "State", nullptr, GPUSONDE_OUTPUT_STATE, "state",
                 "active, or such as down and init"),
          "state"},
    Field{output("physical-state", "Physical state", nullptr, GPUSONDE_OUTPUT_STATE, nullptr,
                 "linkup, or such as polling and disabled"),
          "phys_state"},
    Field{output("link-layer", "Link layer", nullptr, GPUSONDE_OUTPUT_INFO, nullptr,
                 "infiniband, or ethernet for RoCE"),
          "link_layer"},
    Field{output("speed", "Speed", "Gb/s", GPUSONDE_OUTPUT_GAUGE, "speed"), "rate"},
    Field{output("downtime", "Downtime", "s", GPUSONDE_OUTPUT_GAUGE, nullptr,
                 "In the last hour; absent for a port that was never up"),
          ""},
    count("link-downed", "Times that the link went down", "counters/link_downed"),
    count("link-recoveries", "Recoveries of the link", "counters/link_error_recovery"),
    count("symbol-errors", "Symbol errors", "counters/symbol_error"),
    count("receive-errors", "Bad packets received", "counters/port_rcv_errors"),
    count("integrity-errors", "Link integrity errors", "counters/local_link_integrity_errors"),
    count("buffer-overruns", "Buffer overruns", "counters/excessive_buffer_overrun_errors"),
};
constexpr auto kOutputs = outputs_of(kFields);

constexpr std::array kWatches{
    watch({.name = kDown,
           .title = "RDMA port down",
           .meaning = "Warning: a port that was up is down, or went down since the last run. "
                      "Critical: it was down for more than 4 minutes of the last hour",
           .basis = "GPUd's 4 minutes, added up over flaps",
           .action = "Check the cable, the transceiver and the switch port. If the port was taken "
                     "out of use, run 'gpusonde forget'."}),
};

constexpr std::array kSettings{
    setting("boot-grace", "seconds", "300",
            "How long after a boot a port that is down raises nothing"),
    setting("downtime", "seconds", "240", "How much downtime in an hour is still a warning"),
};

// Each file's text, which points into the reply.
using Port = std::array<std::string_view, kFields.size()>;

bool is_device_name(std::string_view name) {
  return name.size() <= 64 &&
         std::all_of(name.begin(), name.end(), [](char c) { return c > ' ' && c <= '~'; });
}

// By "DEVICE/PORT". Virtual functions are left out, since they come and go with their guests.
std::map<std::string, Port> read_ports(std::string_view lines) {
  std::map<std::string, Port> ports;
  std::set<std::string_view> virtual_devices;
  while (!lines.empty() && ports.size() < kMostPorts) {
    std::string_view line = after(take_until(lines, '\n'), "/class/infiniband/");
    const std::string_view device = take_until(line, '/');
    const std::string_view folder = take_until(line, '/');
    if (folder == "device" && virtual_devices.size() < kMostPorts) virtual_devices.insert(device);
    const auto port = parse<unsigned>(take_until(line, '/'));
    const std::string_view file = take_until(line, ':');
    const auto* field = std::find_if(kFields.begin(), kFields.end(),
                                     [&](const Field& one) { return one.file == file; });
    if (folder != "ports" || !port || file.empty() || field == kFields.end() ||
        !is_device_name(device))
      continue;
    ports[std::string(device) + "/" + std::to_string(*port)].at(
        static_cast<size_t>(field - kFields.begin())) = trimmed(line);
  }
  std::erase_if(ports, [&](const auto& port) {
    return virtual_devices.contains(std::string_view(port.first).substr(0, port.first.find('/')));
  });
  return ports;
}

bool is_port_name(std::string_view name) {
  const size_t slash = name.find('/');
  return slash != std::string_view::npos && is_device_name(name.substr(0, slash)) &&
         parse<unsigned>(name.substr(slash + 1));
}

// "active" for "4: ACTIVE"
std::string word_in(std::string_view text) {
  return state_word(contains(text, ": ") ? after(text, ": ") : text);
}

void record(const Step& step, const std::string& name, const Port& port,
            std::optional<double> downtime) {
  std::array<std::string, kRate> words;
  std::array<gpusonde_cell, kFields.size()> cells{};
  for (size_t column = 0; column < kFields.size(); ++column) {
    std::string_view value = port.at(column);
    // A counter that the card does not keep reads "N/A (no PMA)".
    cells.at(column) = column < kRate ? text_if_any(words.at(column) = word_in(value))
                                      : number_if_any(finite_number(take_word(value)));
  }
  cells[kDowntime] = number_if_any(downtime);
  step.record(name, name, name, cells);
}

// Returns its downtime. `port` is null if the device has gone.
double judge_port(const Step& step, const std::string& name, const Port* port, Entry& known,
                  std::optional<int64_t> last_run) {
  const std::string state = port == nullptr ? "gone" : word_in((*port)[kState]);
  const bool is_down = state != "active";
  const auto flaps_before = known.number("flaps");
  const auto flaps = port == nullptr ? std::nullopt : finite_number((*port)[kLinkDowned]);
  const bool was_down = known.has("down");
  known.set_number("flaps", flaps);
  if (state.empty() || (is_down && step.booted_within("boot-grace"))) {
    known.set("spans", last_run ? known.text("spans") : "");
    known.set("down", "");
    step.report({kDown, name, GPUSONDE_LEVEL_UNKNOWN});
    step.remark(
        state.empty() ? GPUSONDE_REMARK_PROBLEM : GPUSONDE_REMARK_NOTE,
        "Port " + name +
            (state.empty() ? " does not tell its state." : " is not up yet, just after a boot."));
    return 0;
  }
  const double downtime = add_downtime(known, is_down, last_run, step.time());
  const bool is_critical = downtime > finite_number(step.setting("downtime")).value_or(0);
  const bool has_flapped = last_run && flaps && flaps_before && *flaps > *flaps_before && !was_down;
  if (!is_down && !is_critical && !has_flapped) return downtime;

  std::string message = "RDMA port " + name;
  if (is_down)
    message +=
        " was up, and is " + (state == "down" || state == "gone" ? state : "in state " + state);
  if (!is_down)
    message += has_flapped ? " went down and came back " +
                                 number_text(flaps.value_or(0) - flaps_before.value_or(0)) +
                                 " time(s) since the last run"
                           : " is up again";
  if (downtime > 0)
    message += ", with " + number_text(downtime) + " s of downtime in the last hour";
  step.report(
      {kDown, name, is_critical ? GPUSONDE_LEVEL_CRITICAL : GPUSONDE_LEVEL_WARNING, message});
  return downtime;
}

void collect(const Step& step) {
  const auto reply = step.ask(kTemplates[0].id);
  if (!reply) return;
  // grep exits 2 for each pattern that matches no file, so only a kill is a failure.
  if (!reply->done()) return step.fail(*reply);
  if (reply->exit_code > 2)
    return step.fail(GPUSONDE_OUTCOME_FAILED, "unreadable",
                     "Reading /sys/class/infiniband failed or took too long.");

  const std::map<std::string, Port> ports = read_ports(reply->out);
  Entries memo = read_entries(step.memo());
  const std::optional<int64_t> last_run =
      is_of_this_boot(memo[kRun], step) ? parse<uint32_t>(memo[kRun].text("time")) : std::nullopt;
  const std::string listed_before(memo[kRun].text("ports"));
  std::erase_if(memo, [](const auto& entry) { return !is_port_name(entry.first); });
  std::string listed = ",";
  size_t new_ports = 0;
  for (const auto& [name, port] : ports) {
    listed += name + ",";
    if (word_in(port[kState]) != "active") continue;
    if (!memo.contains(name) && !contains(listed_before, "," + name + ",")) ++new_ports;
    memo[name].set_flag("was-up", true);
  }
  // As many new ports as have gone are the same ones under other names.
  const auto is_gone = [&](const auto& entry) { return !ports.contains(entry.first); };
  if (static_cast<size_t>(std::count_if(memo.begin(), memo.end(), is_gone)) <= new_ports)
    std::erase_if(memo, is_gone);
  if (ports.empty() && memo.empty()) {
    return step.fail(GPUSONDE_OUTCOME_SKIPPED, "not-applicable",
                     "There is no InfiniBand or RoCE port here.");
  }
  std::map<std::string_view, std::optional<double>> downtimes;
  for (auto& [name, known] : memo) {
    const auto port = ports.find(name);
    downtimes[name] =
        judge_port(step, name, port == ports.end() ? nullptr : &port->second, known, last_run);
  }
  for (const auto& [name, port] : ports) record(step, name, port, downtimes[name]);
  stamp(memo[kRun], step);
  memo[kRun].set("ports", listed);
  step.keep_memo(entries_text(memo));
}

}  // namespace

gpusonde_collector rdma_manifest() {
  return collector({.name = "rdma",
                    .title = "State, speed and errors of each InfiniBand and RoCE port",
                    .noun = "RDMA port",
                    .outputs = kOutputs,
                    .watches = kWatches,
                    .settings = kSettings,
                    .templates = kTemplates,
                    .step = step_function<collect>,
                    .forget = forget_function<forget_entry>});
}

}  // namespace linux_host
