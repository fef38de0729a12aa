#include "config/target_settings.hpp"

#include <algorithm>
#include <array>

#include "base/account.hpp"
#include "base/error.hpp"
#include "base/host_range.hpp"
#include "base/text.hpp"

namespace gpusonde {
namespace {

std::string host_name(const Value& value) {
  std::string name = value.text();
  if (name.starts_with('[') && name.ends_with(']')) name = name.substr(1, name.size() - 2);
  if (!is_host_name(name)) {
    value.refuse("one host name or address; give the user with -l and the port with -p");
  }
  return name;
}

std::vector<std::string> fingerprints(const Value& value) {
  constexpr std::string_view kPrefix = "SHA256:";
  constexpr size_t kLetters = 43;
  std::vector<std::string> pins = value.list();
  for (std::string& pin : pins) {
    if (pin.ends_with('=')) pin.pop_back();
    if (pin.size() != kPrefix.size() + kLetters || !lower_case(pin).starts_with("sha256:") ||
        !is_made_of(pin.substr(kPrefix.size()), "+/")) {
      pins.clear();
      break;
    }
    pin.replace(0, kPrefix.size(), kPrefix);
  }
  // An empty pin, as from an unset variable, must not quietly mean no pin.
  if (pins.empty())
    value.refuse("SHA256: and 43 characters, as 'ssh-keygen -lf KEY.pub' prints it");
  return pins;
}

std::vector<std::string> directories(const Value& value) {
  std::vector<std::string> paths = value.list();
  for (const std::string& path : paths) {
    if (!is_plain_directory(path)) {
      value.refuse("absolute directories of letters, digits and _./+@-");
    }
  }
  return paths;
}

std::string jump_hosts(const Value& value) {
  try {
    for (const std::string& hop : split(joined(value.list(), ","), ",")) parse_host_spec(hop);
  } catch (const UserError&) {
    value.refuse("hosts as [USER@]HOST[:PORT], or none");
  }
  return joined(value.list(), ",");
}

Seconds positive_duration(const Value& value) {
  if (value.duration() <= Seconds(0)) value.refuse("more than zero");
  return value.duration();
}

// An unset variable must not quietly choose all cards, nor a few letters none.
std::vector<std::string> card_names(const Value& value) {
  std::vector<std::string> names = split(joined(value.list(), ","), ", ");
  const auto is_too_short = [](const std::string& name) {
    return name.size() < 8 && !is_card_index(name) && name.find('*') == std::string::npos;
  };
  if (names.empty() || std::any_of(names.begin(), names.end(), is_too_short))
    value.refuse("indexes, or UUIDs or 8 or more characters of them");
  std::sort(names.begin(), names.end());  // They are part of the state's name.
  return names;
}

std::string user_name(const Value& value) {
  // In a ProxyCommand it would be taken for an option.
  if (value.text().starts_with('-')) value.refuse("a name that does not begin with a dash");
  return value.text();
}

template <Metric Which>
void set_limit(const Value& value, ProbeSettings& settings) {
  if (value.number() < 0) value.refuse("zero or more");
  settings.diag.limits[Which] = value.number();
}

using S = ProbeSettings;

constexpr std::array<CoreSetting, 56> kSettings{{
    {"host", "", "The target's name or address",
     [](const Value& v, S& s) { s.target.host = host_name(v); }},
    {"name", "", "A name for the probe, so that several probes of one target keep separate state",
     [](const Value& v, S& s) { s.name = v.text(); }},
    {"timeout", "30s", "The deadline of a run, from the name lookup to the last byte",
     [](const Value& v, S& s) { s.timeout = positive_duration(v); }},
    {"interval", "60s", "For serve: the time between runs",
     [](const Value& v, S& s) {
       s.interval = v.duration();
       if (s.interval < Seconds(0.1)) v.refuse("0.1 s or more");
     }},
    {"align", "false",
     "For serve: poll all hosts together, at multiples of the interval by the wall clock, instead "
     "of spreading them out",
     [](const Value& v, S& s) { s.is_aligned = v.boolean(); }},
    {"offset", "0s", "With align: poll this long after each multiple of the interval",
     [](const Value& v, S& s) { s.offset = v.duration(); }},
    {"watch:unreachable:enabled", "true",
     "For serve: raise a critical alert when a host stays unreachable",
     [](const Value& v, S& s) { s.unreachable.is_enabled = v.boolean(); }},
    {"watch:unreachable:after", "5m",
     "How long a host must stay unreachable before the alert is raised",
     [](const Value& v, S& s) { s.unreachable.after = v.duration(); }},
    {"watch:unchecked:enabled", "true",
     "For serve: raise a warning when a host's status stays unknown, unless the host is "
     "unreachable",
     [](const Value& v, S& s) { s.unchecked.is_enabled = v.boolean(); }},
    {"watch:unchecked:after", "5m",
     "How long a host's status must stay unknown before the warning is raised",
     [](const Value& v, S& s) { s.unchecked.after = v.duration(); }},
    {"rates", "system,lustre",
     "The collectors whose counters also get a rate per second, as the output NAME-rate",
     [](const Value& v, S& s) { s.rate_collectors = split(joined(v.list(), ","), ","); }},
    {"collectors", "default",
     "The collectors to run; default stands for gpus,mig,amdgpu,health,nvlink,xid,amdgpu-log,rdma",
     [](const Value& v, S& s) {
       s.collector_names = split(joined(v.list(), ","), ",");
       if (s.collector_names.empty()) v.refuse("one collector or more");
     }},
    {"runs", "",
     "How many bad runs in a row raise an alert, for every watch that waits for several runs",
     [](const Value& v, S& s) { s.runs = static_cast<unsigned>(v.integer(1, 1'000'000)); }},
    {"gpu", "all", "Report only these cards, by UUID or index",
     [](const Value& v, S& s) { s.selection.only = card_names(v); }},
    {"ignore", "", "Leave these cards out, by UUID or index",
     [](const Value& v, S& s) { s.selection.ignored = card_names(v); }},
    {"state-dir", "~/.local/state/gpusonde", "Where state and first-seen host keys are kept",
     [](const Value& v, S& s) {
       s.state_dir = v.file();
       s.state_dir_was_given = !s.state_dir.empty();
     }},
    {"plugins", "", "Plugin files to load besides the installed ones", [](const Value&, S&) {}},
    {"protocol:local", "false", "Probe this machine, without SSH",
     [](const Value& v, S& s) {
       if (v.boolean()) s.target.protocol = Target::Protocol::kLocal;
     }},
    {"protocol:replay", "", "Replay this recorded transcript instead of contacting a target",
     [](const Value& v, S& s) { s.target.transcript_file = v.file(); }},
    {"protocol:search-path", "", "Directories of the target to search for programs before its PATH",
     [](const Value& v, S& s) { s.target.search_path = directories(v); }},
    {"protocol:ssh:config", "the user's and the system's", "The ssh configuration file, or none",
     [](const Value& v, S& s) { s.target.ssh.config_file = v.file(); }},
    {"protocol:ssh:jump", "", "Jump hosts, as for ssh -J, or none",
     [](const Value& v, S& s) { s.target.ssh.jump_hosts = jump_hosts(v); }},
    {"protocol:ssh:address", "the host's name", "Where to connect, if not to the host's name",
     [](const Value& v, S& s) { s.target.ssh.address = host_name(v); }},
    {"protocol:ssh:port", "22", "The SSH port",
     [](const Value& v, S& s) { s.target.ssh.port = static_cast<uint16_t>(v.integer(1, 65535)); }},
    {"protocol:ssh:family", "any", "The address family: any, ipv4 or ipv6",
     [](const Value& v, S& s) {
       s.target.ssh.family = static_cast<AddressFamily>(v.choice({"any", "ipv4", "ipv6"}));
     }},
    {"protocol:ssh:user", "the local user", "The account to log in to",
     [](const Value& v, S& s) { s.target.ssh.user = user_name(v); }},
    {"protocol:ssh:identity", "the agent, then ~/.ssh/id_*", "Private key files",
     [](const Value& v, S& s) { s.target.ssh.identities = v.files(); }},
    {"protocol:ssh:passphrase-file", "$GPUSONDE_SSH_PASSPHRASE",
     "A file that holds the passphrase of the private keys",
     [](const Value& v, S& s) { s.target.ssh.passphrase_file = v.file(); }},
    {"protocol:ssh:password-file", "$GPUSONDE_SSH_PASSWORD",
     "A file that holds the account's password",
     [](const Value& v, S& s) { s.target.ssh.password_file = v.file(); }},
    {"protocol:ssh:agent", "$SSH_AUTH_SOCK", "The agent's socket, or none",
     [](const Value& v, S& s) { s.target.ssh.agent = v.file(); }},
    {"protocol:ssh:fingerprint", "", "Pinned host keys, as SHA256:...",
     [](const Value& v, S& s) { s.target.ssh.fingerprints = fingerprints(v); }},
    {"protocol:ssh:known-hosts", "the user's and the system's", "known_hosts files",
     [](const Value& v, S& s) { s.target.ssh.known_hosts = v.files(); }},
    {"protocol:ssh:trust-first", "false", "Trust and keep the first key that an unknown host shows",
     [](const Value& v, S& s) { s.target.ssh.trust_first = v.boolean(); }},
    {"protocol:ssh:plain-commands", "false",
     "Send each command by itself instead of through gpusonde's runner script, for an allow-list "
     "or a restricted shell",
     [](const Value& v, S& s) { s.target.ssh.uses_plain_commands = v.boolean(); }},
    {"protocol:ssh:host-key-types", "the host's known types first",
     "Host key types, in order of preference",
     [](const Value& v, S& s) { s.target.ssh.host_key_types = v.list(); }},
    {"protocol:ssh:key-exchange", "curve25519 first",
     "Key exchange algorithms, in order of preference",
     [](const Value& v, S& s) { s.target.ssh.key_exchange = v.list(); }},
    {"protocol:ssh:ciphers", "AES-GCM first", "Ciphers, in order of preference",
     [](const Value& v, S& s) { s.target.ssh.ciphers = v.list(); }},
    {"group-by", "",
     "A label, such as rack: the watch drift then compares hosts with the same value, instead of "
     "all hosts of one GPU model",
     [](const Value& v, S& s) { s.group_label = v.text(); }},
    {"node-name", "{host}",
     "The host's name in Slurm, Kubernetes and MPI; {host} is the full name, and {short} the part "
     "before the first dot",
     [](const Value& v, S& s) {
       s.node_pattern = v.text();
       if (!is_host_name(replaced(replaced(s.node_pattern, "{host}", "a"), "{short}", "a")))
         v.refuse("a name, in which {host} or {short} may stand");
     }},
    {"diag:identity", "the key used for monitoring", "The private key for active tests",
     [](const Value& v, S& s) { s.diag.identities = v.files(); }},
    {"diag:user", "the account used for monitoring", "The account for active tests",
     [](const Value& v, S& s) { s.diag.user = user_name(v); }},
    {"diag:dcgm-level", "1, or 2 in the suite full",
     "The level at which dcgmi diag runs, from 1 to 3",
     [](const Value& v, S& s) { s.diag.dcgm_level = static_cast<unsigned>(v.integer(1, 3)); }},
    {"diag:burn-time", "60s", "How long gpu_burn runs",
     [](const Value& v, S& s) { s.diag.burn_time = positive_duration(v); }},
    {"diag:timeout", "depends on the test", "The deadline of each test's program",
     [](const Value& v, S& s) { s.diag.timeout = positive_duration(v); }},
    {"diag:watch-interval", "5s", "The pause between checks of a host's health during a test",
     [](const Value& v, S& s) { s.diag.watch_interval = positive_duration(v); }},
    {"diag:launcher", "mpirun", "The program that starts the test nccl-pairs: mpirun or srun",
     [](const Value& v, S& s) {
       s.diag.uses_srun = v.choice({"mpirun", "srun"}) == 1;
     }},
    {"diag:srun-mpi", "pmix", "The value of srun's option --mpi, if the launcher is srun",
     [](const Value& v, S& s) {
       s.diag.srun_mpi = v.text();
       if (!is_made_of(s.diag.srun_mpi, "_")) v.refuse("a word that 'srun --mpi=list' prints");
     }},
    {"diag:limit:bus-bandwidth", "built in, or from similar hosts",
     "The lowest bus bandwidth that passes, for an all-reduce of 2 GiB within a host, in GB/s",
     set_limit<Metric::kBusBandwidth>},
    {"diag:limit:latency", "built in, or from similar hosts",
     "The highest latency that passes, for an all-reduce of 8 B within a host, in microseconds",
     set_limit<Metric::kLatency>},
    {"diag:limit:host-to-card", "from similar hosts",
     "The lowest speed that passes, for copies from the host to a card, in GB/s",
     set_limit<Metric::kHostToCard>},
    {"diag:limit:card-to-host", "from similar hosts",
     "The lowest speed that passes, for copies from a card to the host, in GB/s",
     set_limit<Metric::kCardToHost>},
    {"diag:limit:peer-copy", "built in, or from similar hosts",
     "The lowest speed that passes, for copies between two cards, in GB/s",
     set_limit<Metric::kPeerCopy>},
    {"diag:limit:compute", "from similar hosts",
     "The lowest speed that passes, for a card under gpu_burn, in Gflop/s",
     set_limit<Metric::kCompute>},
    {"diag:limit:rdma", "built in, or from similar hosts",
     "The lowest bandwidth that passes, for an RDMA port in loopback, in Gb/s",
     set_limit<Metric::kRdma>},
    {"diag:limit:pair-bandwidth", "from similar pairs",
     "The lowest bus bandwidth that passes, for an all-reduce of 2 GiB over a pair of hosts, in "
     "GB/s",
     set_limit<Metric::kPairBandwidth>},
    {"diag:limit:pair-latency", "from similar pairs",
     "The highest latency that passes, for an all-reduce of 8 B over a pair of hosts, in "
     "microseconds",
     set_limit<Metric::kPairLatency>},
}};

}  // namespace

std::span<const CoreSetting> core_settings() {
  return kSettings;
}

void complete_target(ProbeSettings& settings) {
  Target& target = settings.target;
  if (!target.transcript_file.empty()) {
    if (target.protocol == Target::Protocol::kLocal) {
      throw UserError("--local and --replay cannot be combined. Give only one of the two.");
    }
    target.protocol = Target::Protocol::kReplay;
  }
  if (target.protocol == Target::Protocol::kLocal && target.host.empty()) target.host = "localhost";
  target.destination = ssh_destination(target, "");
  if (settings.state_dir.empty()) settings.state_dir = default_state_directory();
  if (!settings.state_dir.empty()) {
    target.ssh.first_seen_file = settings.state_dir + "/host_keys";
    target.ssh.key_types_file = settings.state_dir + "/host_key_types";
  }
  target.ssh.was_told_to_trust_first = target.ssh.trust_first;
}

}  // namespace gpusonde
