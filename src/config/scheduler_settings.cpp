#include "config/scheduler_settings.hpp"

#include <algorithm>

#include "base/account.hpp"
#include "base/url.hpp"
#include "config/settings_table.hpp"

namespace gpusonde {
namespace {

constexpr std::array<std::string_view, 4> kSchedulerKinds{"slurm", "kubernetes", "command", "none"};
constexpr const char* kPodSecrets = "/var/run/secrets/kubernetes.io/serviceaccount/";

Seconds period_in(const Value& value) {
  if (value.duration() < Seconds(0.1)) value.refuse("0.1 s or more");
  return value.duration();
}

void set_share(const Value& value, SchedulerSettings& settings) {
  const std::string text = value.text();
  const auto percent = parse_number(trimmed(text.substr(0, text.size() - 1)));
  if (!text.ends_with('%') || !percent || *percent < 0 || *percent > 100)
    value.refuse("a share of the hosts with its sign, as in \"10%\"");
  settings.breaker_percent = *percent;
}

void set_tests(const Value& value, SchedulerSettings& settings) {
  settings.tests = choose_tests(value.list(), value.origin());
  if (std::ranges::count(settings.tests.tests, kPairsTest) > 0)
    value.refuse("tests of one host; for pairs, set scheduler:test-pairs-every");
}

void set_api_url(const Value& value, SchedulerSettings& settings) {
  std::string& url = settings.kubernetes.url = url_in(value);
  while (url.ends_with('/')) url.pop_back();
}

using Sch = SchedulerSettings;
constexpr std::array<TableRow<Sch>, 19> kScheduler{{
    {"scheduler:kind", "",
     "slurm, kubernetes or command; or none, to track the hosts' states only inside gpusonde",
     [](const Value& v, Sch& s) {
       s.kind =
           static_cast<SchedulerKind>(v.choice({kSchedulerKinds.begin(), kSchedulerKinds.end()}));
     }},
    {"scheduler:act", "false",
     "Really drain, test and resume hosts; if false, the server only reports what it would do",
     [](const Value& v, Sch& s) { s.acts = v.boolean(); }},
    {"scheduler:watches", "every critical alert",
     "If set, only these watches quarantine a host, and their warnings do so too",
     [](const Value& v, Sch& s) {
       s.watches = v.list();
       if (s.watches.empty()) v.refuse("one watch or more");
     }},
    {"scheduler:interval", "10s",
     "How often to ask the scheduler about a waiting node, and to retry a failed request",
     [](const Value& v, Sch& s) { s.interval = period_in(v); }},
    {"scheduler:breaker:share", "10%",
     "The share of the hosts that may be quarantined within breaker:window; 2 hosts are always "
     "allowed",
     set_share},
    {"scheduler:breaker:window", "10m",
     "The period over which quarantines count towards breaker:share",
     [](const Value& v, Sch& s) { s.breaker_window = period_in(v); }},
    {"scheduler:tests", "quick,full", "The suites or tests that a node has to pass", set_tests},
    {"scheduler:test-new", "false",
     "Keep a newly added host out of service until it has passed its tests",
     [](const Value& v, Sch& s) { s.tests_new = v.boolean(); }},
    {"scheduler:test-every", "never", "Test each idle host this often",
     [](const Value& v, Sch& s) { s.test_every = v.duration(); }},
    {"scheduler:test-pairs-every", "never", "Test idle hosts in pairs, with nccl-pairs, this often",
     [](const Value& v, Sch& s) { s.test_pairs_every = v.duration(); }},
    {"scheduler:retry-after", "10m",
     "How long to wait before testing a host again, if its tests proved it neither good nor bad",
     [](const Value& v, Sch& s) { s.retry_after = period_in(v); }},
    {"scheduler:parallel", "32", "The most hosts under test at once",
     [](const Value& v, Sch& s) { s.parallel = static_cast<size_t>(v.integer(1, 64)); }},
    {"scheduler:command", "",
     "For kind = command: the program to run, or a list of the program and its first arguments",
     [](const Value& v, Sch& s) { s.command = v.files(); }},
    {"scheduler:slurm:path", "the PATH", "The folder of scontrol, sinfo and squeue",
     [](const Value& v, Sch& s) { s.slurm_folder = v.file(); }},
    {"scheduler:kubernetes:url", "in a pod, the pod's cluster",
     "The URL of the Kubernetes API server", set_api_url},
    {"scheduler:kubernetes:token-file", "in a pod, the pod's token",
     "A file that holds a service account's token",
     [](const Value& v, Sch& s) { s.kubernetes.token_file = v.file(); }},
    {"scheduler:kubernetes:ca-file", "in a pod, the cluster's CA",
     "The API server's certificate authority",
     [](const Value& v, Sch& s) { s.kubernetes.ca_file = v.file(); }},
    {"scheduler:kubernetes:evict", "false", "Evict the pods that a fault affects",
     [](const Value& v, Sch& s) { s.evicts = v.boolean(); }},
    {"scheduler:kubernetes:annotate", "false",
     "List each pod's GPUs in its annotation gpusonde/gpus",
     [](const Value& v, Sch& s) { s.annotates = v.boolean(); }},
}};

void complete_in_pod(KubernetesSettings& settings) {
  const std::string host = environment_variable("KUBERNETES_SERVICE_HOST");
  if (host.empty() || !settings.url.empty()) return;
  settings.url = "https://" + (host.find(':') == std::string::npos ? host : "[" + host + "]") +
                 ":" + environment_variable("KUBERNETES_SERVICE_PORT");
  if (settings.token_file.empty()) settings.token_file = std::string(kPodSecrets) + "token";
  if (settings.ca_file.empty()) settings.ca_file = std::string(kPodSecrets) + "ca.crt";
}

}  // namespace

std::string_view name_of(SchedulerKind kind) {
  return kSchedulerKinds.at(static_cast<size_t>(kind));
}

SchedulerSettings compile_scheduler_settings(const SettingsTree& tree, const std::string& origin) {
  SchedulerSettings settings =
      compile_table(tree, kScheduler, " If it is meant for the probes, move it above [scheduler].");
  const auto require = [&](bool holds, const char* what) {
    if (!holds) throw UserError("At " + origin + ", the scheduler needs " + what + ".");
  };
  require(tree.find("scheduler:kind") != nullptr, "a kind: slurm, kubernetes, command or none");
  require(settings.kind != SchedulerKind::kCommand || !settings.command.empty(), "a command");
  for (const auto& [path, setting] : tree.entries()) {
    for (const std::string_view kind : kSchedulerKinds) {
      if (kind != name_of(settings.kind) && path.starts_with("scheduler:" + std::string(kind)))
        throw UserError("The setting " + in_quotes(path) + " (from " + setting.origin +
                        ") is for the kind " + std::string(kind) +
                        ". Take it out, or change the kind.");
    }
  }
  if (settings.kind != SchedulerKind::kKubernetes) return settings;
  complete_in_pod(settings.kubernetes);
  require(!settings.kubernetes.url.empty() && !settings.kubernetes.token_file.empty(),
          "kubernetes.url and kubernetes.token-file, outside a pod");
  return settings;
}

std::vector<SettingHelp> describe_scheduler_settings() {
  return help_of(kScheduler);
}

}  // namespace gpusonde
