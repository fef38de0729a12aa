// Each Lustre file system that a client has mounted. No file that is read here asks a server.
#include <algorithm>
#include <map>
#include <set>

#include "collectors.hpp"

namespace linux_host {
namespace {

// Release by release, these files have moved from /proc to debugfs.
constexpr gpusonde_template kLustreFiles = [] {
  gpusonde_template request =
      files("linux.lustre",
            "/proc/mounts /proc/fs/lustre/llite/*/stats /proc/fs/lustre/[om][sd]c/*/state "
            "/proc/fs/lustre/[om][sd]c/*/*_server_uuid "
            "/sys/kernel/debug/lustre/llite/*/stats /sys/kernel/debug/lustre/[om][sd]c/*/state "
            "/sys/kernel/debug/lustre/[om][sd]c/*/*_server_uuid",
            "mounts:.*lustre stats: EVICTED _uuid:", GPUSONDE_TEMPLATE_MAY_HANG);
  request.hang_domain = "lustre";
  return request;
}();
constexpr std::array kLustreTemplates{kLustreFiles};

struct LustreField {
  gpusonde_output output;
  std::string_view line = {};  // Of the file "stats".
  bool is_sum = false;         // Of its samples. Otherwise it is their number.
};

constexpr LustreField operations(const char* name, const char* label, std::string_view line) {
  return {output(name, label, nullptr, GPUSONDE_OUTPUT_COUNTER, nullptr), line};
}

constexpr std::array kLustreFields{
    LustreField{
        output("connections", "Connections", nullptr, GPUSONDE_OUTPUT_GAUGE, nullptr,
               "Connections to the file system's targets, not counting deactivated targets")},
    LustreField{output("connections-lost", "Lost connections", nullptr, GPUSONDE_OUTPUT_GAUGE,
                       "lost", "Connections whose state is neither FULL nor IDLE")},
    LustreField{output("read", "Read", "B", GPUSONDE_OUTPUT_COUNTER, "read"), "read_bytes", true},
    LustreField{output("written", "Written", "B", GPUSONDE_OUTPUT_COUNTER, "written"),
                "write_bytes", true},
    operations("reads", "Reads", "read_bytes"),
    operations("writes", "Writes", "write_bytes"),
    operations("opens", "Files opened", "open"),
    operations("closes", "Files closed", "close"),
    operations("seeks", "Seeks", "seek"),
    operations("syncs", "Syncs", "fsync"),
    operations("mappings", "Files mapped", "mmap"),
    operations("truncations", "Files truncated", "truncate"),
    operations("locks", "Locks taken", "flock"),
    operations("attribute-reads", "Attributes read", "getattr"),
    operations("attribute-writes", "Attributes set", "setattr"),
    operations("listings", "Directories read", "readdir"),
    operations("creations", "Files created", "mknod"),
    operations("deletions", "Files deleted", "unlink"),
    operations("renames", "Files renamed", "rename"),
    operations("directories-made", "Directories made", "mkdir"),
    operations("directories-removed", "Directories removed", "rmdir"),
};
constexpr auto kLustreOutputs = outputs_of(kLustreFields);

constexpr const char* kConnectionWatch = "lustre-connection";
constexpr std::array kLustreWatches{
    watch({.name = kConnectionWatch,
           .title = "Lustre connection lost",
           .meaning =
               "Warning: the connection to a Lustre storage or metadata target is down for 2 runs "
               "in a row, or a Lustre server has evicted this host in the last 15 minutes",
           .basis = "The states that the Lustre client reports. The watch waits 2 runs because an "
                    "idle connection takes a moment to reconnect",
           .action = "Run 'lfs check all' and look for LustreError in the kernel log. If other "
                     "clients have it too, check the server.",
           .is_about_use = true}),
};

constexpr double kEvictionSeconds = 900;
constexpr size_t kMostFileSystems = 64;
constexpr size_t kMostRememberedTargets = 32;
constexpr const char* kDebugfsAdvice =
    "Lustre keeps them in debugfs, which is root's. Open it to this account's group with "
    "'mount -o remount,gid=GROUP,mode=750 /sys/kernel/debug'.";

// Its text points into the reply.
struct FileSystem {
  bool has_counters = false;
  std::array<double, kLustreFields.size()> counters{};  // Of all its mounts.
  std::map<std::string_view, std::string_view> states;  // By target, such as "OST0004".
  std::string_view evicted_by;
  double evicted_at = 0;
};
using FileSystems = std::map<std::string_view, FileSystem>;

bool is_connected(std::string_view state) {
  return state == "FULL" || state == "IDLE";
}

// "write_bytes 89467810 samples [bytes] 4096 1048576 93813797294080". A counter at zero has no
// line.
void add_counter(std::string_view line, FileSystem& system) {
  system.has_counters = true;
  const std::string_view name = take_word(line);
  const double count = finite_number(take_word(line)).value_or(0);
  line = after(line, "]");
  take_word(line);
  take_word(line);
  const double sum = finite_number(take_word(line)).value_or(0);
  for (size_t i = 0; i < kLustreFields.size(); ++i) {
    if (!name.empty() && kLustreFields.at(i).line == name)
      system.counters.at(i) += kLustreFields.at(i).is_sum ? sum : count;
  }
}

// "lustrefs-OST0004_UUID FULL", and perhaps "DEACTIVATED".
void add_state(std::string_view line, std::string_view target, FileSystem& system) {
  if (contains(line, "DEACTIVATED")) return;
  take_word(line);
  std::string_view& state = system.states[target];
  if (state.empty() || is_connected(state)) state = take_word(line).substr(0, 20);
}

// " - [ 1510604508, EVICTED ]"
void add_eviction(std::string_view line, std::string_view target, FileSystem& system) {
  line = after(line, "[");
  const double time = finite_number(take_until(line, ',')).value_or(0);
  if (time <= system.evicted_at) return;
  system.evicted_at = time;
  system.evicted_by = target;
}

// The folders are NAME-MOUNT and NAME-TARGET-osc-MOUNT, and a name may have a dash.
std::string_view take_last_part(std::string_view& folder) {
  const size_t dash = std::min(folder.rfind('-'), folder.size());
  const std::string_view part = folder.substr(std::min(dash + 1, folder.size()));
  folder = folder.substr(0, dash);
  return part;
}

bool is_file_system_name(std::string_view name) {
  return !name.empty() && name.size() <= 32 && name != GPUSONDE_HOST_INSTANCE &&
         std::ranges::all_of(name, [](char c) { return c > ' ' && c <= '~'; });
}

FileSystems read_file_systems(std::string_view lines) {
  FileSystems systems;
  while (!lines.empty() && systems.size() < kMostFileSystems) {
    std::string_view line = take_until(lines, '\n');
    std::string_view path = take_until(line, ':');
    if (path.ends_with("/mounts")) {
      // A client's source is SERVERS:/NAME, perhaps with a folder, and a server's is a device.
      std::string_view source = after(take_word(line), ":/");
      take_word(line);
      const std::string_view name = take_until(source, '/');
      if (take_word(line) == "lustre" && is_file_system_name(name)) systems[name];
      continue;
    }
    path = after(path, "/lustre/");
    const bool is_of_target = take_until(path, '/') != "llite";
    std::string_view name = take_until(path, '/');
    take_last_part(name);
    if (is_of_target) take_last_part(name);
    const std::string_view target = is_of_target ? take_last_part(name).substr(0, 20) : "";
    if (!is_file_system_name(name)) continue;
    if (path == "stats") add_counter(line, systems[name]);
    if (path.ends_with("_uuid")) add_state(line, target, systems[name]);
    if (path == "state") add_eviction(line, target, systems[name]);
  }
  return systems;
}

// `before` and `now` have the targets that are not connected.
void judge_connections(const Step& step, const std::string& name, const FileSystem& system,
                       const Entry& before, Entry& now) {
  if (system.states.empty()) return step.report({kConnectionWatch, name, GPUSONDE_LEVEL_UNKNOWN});
  std::string lost;
  size_t count = 0;
  for (const auto& [target, state] : system.states) {
    if (is_connected(state) || ++count > kMostRememberedTargets) continue;
    now.set_flag(target, true);
    if (lost.size() < 100 && (before.has(target) || state == "EVICTED"))
      lost.append(lost.empty() ? "" : ", ").append(target).append(" is ").append(state);
  }
  if (!lost.empty()) {
    return step.report({kConnectionWatch, name, GPUSONDE_LEVEL_WARNING,
                        "Lustre " + name + " has lost " + std::to_string(count) + " of its " +
                            std::to_string(system.states.size()) + " connections: " + lost});
  }
  if (static_cast<double>(step.time()) - system.evicted_at < kEvictionSeconds) {
    step.report({kConnectionWatch, name, GPUSONDE_LEVEL_WARNING,
                 "Lustre " + name + ": " + std::string(system.evicted_by) +
                     " has evicted this client, so jobs may have lost writes"});
  }
}

void record_file_system(const Step& step, const std::string& name, const FileSystem& system) {
  std::array<gpusonde_cell, kLustreFields.size()> cells{};
  std::ranges::transform(system.counters, cells.begin(), [&](double value) {
    return system.has_counters ? number(value) : absent();
  });
  const auto lost = std::ranges::count_if(
      system.states, [](const auto& one) { return !is_connected(one.second); });
  cells[0] = system.states.empty() ? absent() : number(static_cast<double>(system.states.size()));
  cells[1] = system.states.empty() ? absent() : number(static_cast<double>(lost));
  step.record(name, "", "", cells);
  if (system.has_counters && !system.states.empty()) return;
  step.remark(GPUSONDE_REMARK_NOTE, std::string("Not checked: the ") +
                                        (system.has_counters ? "connections" : "counters") +
                                        " of " + name + ". " + kDebugfsAdvice);
}

void collect_lustre(const Step& step) {
  const auto reply = step.ask(kLustreFiles.id);
  if (!reply) return;
  if (!was_read(*reply)) return step.fail(*reply);
  const FileSystems systems = read_file_systems(reply->out);
  const auto is_readable = [](const auto& one) {
    return one.second.has_counters || !one.second.states.empty();
  };
  if (!systems.empty() && std::ranges::none_of(systems, is_readable)) {
    return step.fail(GPUSONDE_OUTCOME_SKIPPED, "no-permission",
                     std::string("This account cannot read Lustre's counters and connections. ") +
                         kDebugfsAdvice);
  }
  Entries before = read_entries(step.memo());
  Entries now;
  for (const auto& [view, system] : systems) {
    const std::string name(view);
    record_file_system(step, name, system);
    judge_connections(step, name, system, before[name], now[name]);
  }
  if (systems.empty()) step.remark(GPUSONDE_REMARK_NOTE, "No Lustre file system is mounted.");
  step.keep_memo(entries_text(now));
}

}  // namespace

gpusonde_collector lustre_manifest() {
  return collector({.name = "lustre",
                    .title = "Traffic, operations and connections of a Lustre client",
                    .noun = "Lustre file system",
                    .outputs = kLustreOutputs,
                    .watches = kLustreWatches,
                    .templates = kLustreTemplates,
                    .step = step_function<collect_lustre>,
                    .subject = GPUSONDE_SUBJECT_OTHER,
                    .flags = GPUSONDE_IS_ABOUT_HOST | GPUSONDE_GIVES_WAY});
}

}  // namespace linux_host
