// The processes that compute on each GPU. A display server only draws, so it is not among them.
#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "collectors.hpp"
#include "plugin.hpp"
#include "processes/idle.hpp"
#include "processes/leftovers.hpp"
#include "processes/listing.hpp"
#include "smi/identity.hpp"
#include "smi/login.hpp"
#include "smi/roll_call.hpp"
#include "smi/templates.hpp"

namespace nvidia::processes {
namespace {

using Kind = smi::Complaint::Kind;

constexpr const char* kCommandLines = "command-lines";
constexpr size_t kMostUses = 50'000;

// The name comes last, since it may hold anything.
constexpr gpusonde_template kApps =
    smi::command("nvidia.apps",
                 "nvidia-smi --query-compute-apps=gpu_uuid,pid,used_gpu_memory,process_name "
                 "--format=csv,noheader,nounits");
constexpr gpusonde_template kAppsOfSome =
    smi::command("nvidia.apps-some",
                 "nvidia-smi --query-compute-apps=gpu_uuid,pid,used_gpu_memory,process_name "
                 "--format=csv,noheader,nounits -i {fields}");
constexpr gpusonde_template kOwners = program("nvidia.owners", kOwnerWords);
// Reading a command line waits for the process, which may be stuck in the driver.
constexpr gpusonde_template kArguments =
    program("nvidia.arguments", "ps -ww -o pid= -o args= -p {fields}", nullptr,
            GPUSONDE_TEMPLATE_SENSITIVE | GPUSONDE_TEMPLATE_MAY_HANG);
constexpr std::array kTemplates{kApps,         kAppsOfSome, kOwners,      kArguments,
                                kAllProcesses, smi::kList,  smi::kDaemons};

constexpr auto kInfo = GPUSONDE_OUTPUT_INFO;
constexpr std::array kOutputs{
    with_role(GPUSONDE_ROLE_PARENT,
              output("gpu", "GPU", nullptr, kInfo, nullptr, "The card's UUID")),
    output("pid", "Process id", nullptr, kInfo, nullptr),
    with_role(
        GPUSONDE_ROLE_USER,
        output(
            "user", "User", nullptr, kInfo, "user",
            "Absent, as are age, job, container and pod, if the process has ended or is hidden")),
    with_role(GPUSONDE_ROLE_PROGRAM, output("program", "Program", nullptr, kInfo, "program",
                                            "Without its directory or options")),
    with_role(GPUSONDE_ROLE_MEMORY_USED,
              output("memory-used", "Used memory", "MiB", GPUSONDE_OUTPUT_GAUGE, "mem")),
    with_role(GPUSONDE_ROLE_AGE, output("age", "Age", "s", kInfo, "age")),
    with_role(GPUSONDE_ROLE_JOB, output("job", "Slurm job", nullptr, kInfo, "job")),
    with_role(GPUSONDE_ROLE_CONTAINER, output("container", "Container", nullptr, kInfo, nullptr,
                                              "The first 12 digits of its id")),
    with_role(GPUSONDE_ROLE_POD,
              output("pod", "Kubernetes pod", nullptr, kInfo, nullptr, "Its UID")),
    output("command", "Command line", nullptr, kInfo, nullptr,
           "Only if collector:processes:command-lines is true"),
    with_role(GPUSONDE_ROLE_PARTITION,
              output("partition", "MIG device", nullptr, kInfo, nullptr, "Its UUID")),
};

constexpr std::array kSettings{
    setting(kCommandLines, "boolean", "false", "Also read command lines, which can hold secrets"),
    setting(kIdleAfter, "seconds", "14400",
            "How long processes may hold a card without load before the watch idle warns"),
};

constexpr std::array kWatches{
    watch({.name = kIdle,
           .title = "Held and idle",
           .enabled = false,
           .meaning = "Warning: processes hold over 1 GiB of a card's memory, but the card's "
                      "utilization has been 2 % or less in every run for 4 hours",
           .basis = "Our own",
           .action = "Ask them to free the card.",
           .is_about_use = true}),
    watch({.name = kLeaked,
           .title = "Memory left behind",
           .meaning = "Warning: a process that no longer exists has held 1 GiB or more of a card's "
                      "memory for 2 runs; or a card with no load and no process has had over 2.5 "
                      "GiB in use for 2 hours",
           .basis = "Our own",
           .action = "Look for its children with 'fuser -v /dev/nvidia*' as root, and end them. If "
                     "there are none, reset the card.",
           .is_about_setting = true}),
};

// Returns whether the whole tool failed.
bool fail_if_unusable(const plugin::Step& step, const plugin::Reply& reply,
                      const Listing& listing) {
  if (!listing.uses.empty() || !listing.failures.empty()) return false;
  for (const smi::Complaint& complaint : listing.complaints) {
    // With exit code 0, the other cards were asked and have no process.
    const bool is_about_one_card = complaint.kind == Kind::kGpuLost;
    if (complaint.kind == Kind::kInforomCorrupt || (is_about_one_card && reply.exit_code == 0))
      continue;
    smi::fail_with(step, complaint, complaint.words);
    return true;
  }
  if (listing.unreadable_line.empty() && (reply.exit_code == 0 || !listing.complaints.empty()))
    return false;
  step.fail(GPUSONDE_OUTCOME_FAILED, "unreadable",
            "nvidia-smi did not list the processes (exit code " + std::to_string(reply.exit_code) +
                "): " + listing.unreadable_line + excerpt(reply.err));
  return true;
}

std::vector<std::string> id_lists(const std::vector<Use>& uses) {
  std::set<unsigned> ids;
  for (const Use& use : uses) ids.insert(use.pid);
  return pid_lists(ids);
}

// By card and process id. A process that is on several partitions of a card has an empty one.
using Partitions = std::map<std::pair<std::string_view, unsigned>, std::string_view>;

Partitions partitions_of_processes(const Step& step) {
  Partitions partitions;
  for (size_t n = 0; step.needed_instance("mig", n) != nullptr; ++n) {
    for (std::string_view pids = step.needed_text("mig", n, "pids"); !pids.empty();) {
      const auto [known, is_new] = partitions.try_emplace(
          {step.needed_text("mig", n, "gpu"), parse<unsigned>(take_until(pids, ',')).value_or(0)},
          step.needed_instance("mig", n));
      if (!is_new) known->second = {};
    }
  }
  return partitions;
}

// A job can start between the listing and the report on the partitions.
void doubt_unlisted_holders(const Step& step, const Partitions& partitions,
                            const Listing& listing) {
  if (partitions.empty()) return;
  std::set<std::string_view> held;
  for (const auto& [process, partition] : partitions) held.insert(partition);
  for (const Use& use : listing.uses) {
    if (const auto found = partitions.find({use.gpu, use.pid}); found != partitions.end())
      held.erase(found->second);
  }
  held.erase("");
  for (const std::string_view partition : held)
    step.doubt(GPUSONDE_REMARK_NOTE, std::string(partition),
               "A MIG device has a process that is not listed yet.");
}

struct Details {
  std::map<unsigned, Owner> owners;
  std::map<unsigned, std::string_view> commands;
  std::string obstacle;
};

std::optional<Details> ask_details(const plugin::Step& step,
                                   const std::vector<std::string>& lists) {
  Details details;
  bool complete = true;
  const auto ask = [&](const gpusonde_template& request, const std::string& ids) {
    const auto reply = step.ask(request.id, ids);
    complete = complete && reply;
    if (reply && reply->out.empty()) details.obstacle = excerpt(reply->err);
    return reply ? reply->out : std::string_view();
  };
  for (const std::string& ids : lists) {
    add_owners(ask(kOwners, ids), details.owners);
    if (step.setting(kCommandLines) != "true") continue;
    for (std::string_view lines = ask(kArguments, ids); !lines.empty();) {
      std::string_view line = take_until(lines, '\n');
      if (const auto pid = parse<unsigned>(take_until(line, ' ')))
        details.commands[*pid] = trimmed(line);
    }
  }
  return complete ? std::optional(std::move(details)) : std::nullopt;
}

void remark_on_gaps(const Step& step, const Reply& reply, const Listing& listing) {
  if (!listing.unreadable_line.empty()) {
    step.remark(GPUSONDE_REMARK_PROBLEM,
                "Unreadable line from nvidia-smi: " + listing.unreadable_line);
  } else if (listing.has_nameless_failure || (reply.exit_code != 0 && reply.exit_code != 14)) {
    step.remark(GPUSONDE_REMARK_PARTIAL, "nvidia-smi may not have listed every process.");
  }
  for (const auto& [uuid, words] : listing.failures) {
    const std::string card(uuid);
    step.report({kLeaked, card, GPUSONDE_LEVEL_UNKNOWN});
    step.doubt(GPUSONDE_REMARK_NOTE, card,
               words == "[N/A]" ? "Not checked: the processes of a card that does not list them."
                                : "Not checked: the processes of " + card + ", which read " +
                                      excerpt(words) + ".");
  }
}

// Most jobs outlast a run, so asking about the last run's processes along with the listing saves a
// round trip. It waits for the health checks, since ps can block on looking up a user's name.
void ask_for_last_owners(const Step& step) {
  if (!step.wait_for("gpus") || !step.wait_for("health") || !step.wait_for("nvlink")) return;
  const Entry last = read_entry(step.memo(), "last");
  const std::string ids(last.text("ids"));
  const auto is_of_list = [](char c) { return c == ',' || (c >= '0' && c <= '9'); };
  if (!ids.empty() && ids.size() <= kLongestPidList &&
      std::all_of(ids.begin(), ids.end(), is_of_list))
    step.ask(kOwners.id, ids);
}

// The next run asks no ps before its listing, since that may be what took the time.
void fail_unlisted(const Step& step, const Reply& reply, bool is_slow) {
  Entries memo = read_entries(step.memo());
  memo.erase("last");
  if (reply.status == GPUSONDE_REPLY_NOT_RUN && !is_slow) stamp(memo["slow"], step);
  step.keep_memo(entries_text(memo));
  step.fail(reply);
}

// Short-lived workers change the ids in every run, which is not worth a write to the disk.
void keep_memo(const Step& step, Entries& memo, const std::string& ids) {
  memo["last"] = read_entry(step.memo(), "last");
  const bool has_news = entries_text(memo) != step.memo();
  memo["last"].set("ids", ids);
  has_news ? step.keep_memo(entries_text(memo)) : step.refresh_memo(entries_text(memo));
}

void collect(const plugin::Step& step) {
  // An earlier run's listing is of no use, so on a slow host it is the other work that takes turns.
  const bool is_slow = is_of_this_boot(read_entry(step.memo(), "slow"), step);
  const auto reply = smi::ask_around_lost_cards(step, kApps, kAppsOfSome,
                                                is_slow ? unsigned{GPUSONDE_ASK_SOON} : 0U);
  if (!reply) return ask_for_last_owners(step);
  if (!reply->done()) return fail_unlisted(step, *reply, is_slow);
  const Listing listing = read_listing(*reply);
  if (fail_if_unusable(step, *reply, listing)) return;
  if (listing.uses.size() > kMostUses) {
    return step.fail(GPUSONDE_OUTCOME_FAILED, "too-much-output",
                     "nvidia-smi lists more than 50,000 processes.");
  }
  const std::vector<std::string> ids = id_lists(listing.uses);
  auto details = ask_details(step, ids);
  const bool watches_idleness = step.watch_enabled(kIdle);
  if (!details || !step.wait_for("gpus") || !step.wait_for("mig")) return;
  const bool is_worth_asking_again = ids.size() == 1 && !details->owners.empty();
  Entries memo = read_entries(step.memo());
  Entry leftovers = std::exchange(memo["leftovers"], {});
  Entry slow = std::exchange(memo["slow"], {});
  const auto* owners = details->obstacle.empty() ? &details->owners : nullptr;
  if (step.watch_enabled(kLeaked) && !judge_leftovers(step, listing, owners, leftovers)) return;
  std::map<std::string, Holding, std::less<>> holdings;

  const Partitions partitions = partitions_of_processes(step);
  doubt_unlisted_holders(step, partitions, listing);
  const auto text = text_if_any;
  const auto number = number_if_any;
  for (const Use& use : listing.uses) {
    const Owner& owner = details->owners[use.pid];
    const std::string pid = std::to_string(use.pid);
    const auto partition = partitions.find({use.gpu, use.pid});
    step.record(std::string(use.gpu) + "/" + pid, "process " + pid,
                smi::short_uuid(use.gpu) + "/" + pid,
                std::array{text(use.gpu), number(use.pid), text(owner.user), text(use.program),
                           number(use.memory_mib), number(owner.age_seconds), text(owner.job),
                           text(owner.container), text(owner.pod), text(details->commands[use.pid]),
                           partition == partitions.end() ? absent() : text(partition->second)});
    const std::string gpu(use.gpu);
    tell_of_use(step, gpu, owner);
    if (!watches_idleness) continue;
    Holding& holding = holdings[gpu];
    holding.memory_mib += use.memory_mib.value_or(0);
    holding.oldest_seconds = std::max(holding.oldest_seconds, owner.age_seconds);
    holding.holders.insert(std::string(owner.user.empty() ? "a hidden user" : owner.user) + " (" +
                           std::string(use.program) + ")");
  }
  if (watches_idleness) judge_idleness(step, holdings, memo);
  memo["leftovers"] = std::move(leftovers);
  memo["slow"] = std::move(slow);
  keep_memo(step, memo, is_worth_asking_again ? ids.front() : "");
  remark_on_gaps(step, *reply, listing);
  if (!details->obstacle.empty())
    step.remark(GPUSONDE_REMARK_NOTE, "ps could not be asked: " + details->obstacle);
}

}  // namespace

gpusonde_collector manifest() {
  return collector({.name = "processes",
                    .title = "The processes that compute on each NVIDIA GPU",
                    .noun = "process",
                    .outputs = kOutputs,
                    .watches = kWatches,
                    .settings = kSettings,
                    .templates = kTemplates,
                    .step = step_function<collect>,
                    .subject = GPUSONDE_SUBJECT_PROCESS,
                    .flags = GPUSONDE_IS_DEFAULT_IN_VIEWS,
                    .vendor = kVendor});
}

}  // namespace nvidia::processes
