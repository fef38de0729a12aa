// The ports under /sys/class/infiniband, and their records.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "collectors.hpp"

namespace linux_host::rdma {

inline constexpr size_t kMostPorts = 4096;

// counters/[els]* are the overruns and the errors of link and symbols.
inline constexpr gpusonde_template kPortFiles =
    files("linux.rdma",
          "/sys/class/infiniband/*/ports/*/*state /sys/class/infiniband/*/ports/*/rate "
          "/sys/class/infiniband/*/ports/*/link_layer "
          "/sys/class/infiniband/*/ports/*/counters/[els]* "
          "/sys/class/infiniband/*/ports/*/counters/port_rcv_errors "
          "/sys/class/infiniband/*/device/physfn/vendor");

struct Field {
  gpusonde_output output;
  std::string_view file;  // Empty for an output that is derived.
};

constexpr Field counter(const char* name, const char* label, std::string_view file) {
  return {output(name, label, nullptr, GPUSONDE_OUTPUT_COUNTER, nullptr), file};
}

enum Column : size_t { kState, kPhysicalState, kLinkLayer, kRate, kDowntime, kLinkDowned };

inline constexpr std::array kFields{
    Field{output("state", "State", nullptr, GPUSONDE_OUTPUT_STATE, "state",
                 "active, or another state such as down or init"),
          "state"},
    Field{output("physical-state", "Physical state", nullptr, GPUSONDE_OUTPUT_STATE, nullptr,
                 "linkup, or another state such as polling or disabled"),
          "phys_state"},
    Field{output("link-layer", "Link layer", nullptr, GPUSONDE_OUTPUT_INFO, nullptr,
                 "infiniband, or ethernet for RoCE"),
          "link_layer"},
    Field{output("speed", "Speed", "Gb/s", GPUSONDE_OUTPUT_GAUGE, "speed"), "rate"},
    Field{output("downtime", "Downtime", "s", GPUSONDE_OUTPUT_GAUGE, nullptr,
                 "In the last hour; absent for a port that was never up"),
          ""},
    counter("link-downed", "Times that the link went down", "counters/link_downed"),
    counter("link-recoveries", "Recoveries of the link", "counters/link_error_recovery"),
    counter("symbol-errors", "Symbol errors", "counters/symbol_error"),
    counter("receive-errors", "Bad packets received", "counters/port_rcv_errors"),
    counter("integrity-errors", "Link integrity errors", "counters/local_link_integrity_errors"),
    counter("buffer-overruns", "Buffer overruns", "counters/excessive_buffer_overrun_errors"),
};

// As in "400 Gb/sec (4X NDR)".
struct Rate {
  double gigabits = 0;
  std::optional<unsigned> lanes;
  std::string_view generation;  // Empty for the first, SDR, on older kernels.
};

std::optional<Rate> rate_in(std::string_view text);

struct Port {
  std::array<std::string_view, kFields.size()> files;  // Their text, which points into the reply.

  // "active" for "4: ACTIVE"
  std::string word(Column column) const;
  bool is_up() const { return word(kState) == "active"; }
  bool has_known_state() const;
  // Empty unless it is up: a port that is down shows a made-up rate.
  std::optional<Rate> rate() const { return is_up() ? rate_in(files[kRate]) : std::nullopt; }
};

// By "DEVICE/PORT".
using Ports = std::map<std::string, Port, std::less<>>;

// Virtual functions are left out, since they come and go with their guests.
Ports read_ports(std::string_view lines);

bool is_port_name(std::string_view name);
std::string_view device_of(std::string_view port_name);

void record(const Step& step, const std::string& name, const Port& port,
            std::optional<double> downtime);

}  // namespace linux_host::rdma
