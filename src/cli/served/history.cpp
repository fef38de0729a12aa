// gpusonde history: a server's samples, events and jobs.
#include <algorithm>

#include "cli/output.hpp"
#include "cli/served/commands.hpp"
#include "cli/served/history_command.hpp"
#include "config/value.hpp"
#include "server/daemon/data_folder.hpp"
#include "server/store/history_schema.hpp"
#include "server/store/retention.hpp"

namespace gpusonde::cli {
namespace {

class History final : public HistoryCommand {
 public:
  std::vector<Flag> flags() override {
    std::vector<Flag> flags = range_flags("1h; 7d for events and jobs");
    flags.insert(
        flags.end(),
        {question("gpu", "UUID", "Only this card, in any host; or give its serial number"),
         question("user", "NAME", "Only the hosts and hours in which this user held a GPU",
                  "user-name"),
         question("job", "ID", "Only this job's cards, or its hosts' events, while it ran"),
         question("step", "STEP", "run, 5m or 1h (by the length of the range)"),
         question("output", "NAME",
                  "In place of the cards' samples: an output such as ram:used-percent, or all"),
         switch_flag("--events", "Alerts, Xids, reservations and changes, in place of samples",
                     wants_events_),
         question("kind", "KIND",
                  "Only these events: alert, xid, inventory, node, reservation or change"),
         switch_flag("--jobs", "Jobs with their hosts and times, in place of samples", wants_jobs_),
         {"--prune-before", "TIME", "Delete all that is older, for good",
          [this](const auto& values) { prune_before_ = values.back(); }}});
    add_sources(flags);
    return flags;
  }

  std::string examples() const override {
    return "  gpusonde history --host gpu07 --from 6h\n"
           "  gpusonde history --host gpu07 --output disks:used-percent --from 30d\n"
           "  gpusonde history --events --gpu 5e4c0d3a --from 365d\n"
           "  gpusonde history --job 4812 --events\n"
           "  gpusonde history --from 2026-01-01 --to 2026-07-01 --format csv >old.csv\n"
           "  gpusonde history --prune-before 2026-07-01\n";
  }

 private:
  int ask_and_print() override {
    if (prune_before_) return prune({*prune_before_, ""});
    const bool wants_events = wants_events_ || asks("kind");
    if (std::ranges::count(std::array{asks("output"), wants_events, wants_jobs_}, true) > 1)
      throw UserError("Ask for only one of --output, --events and --jobs.");
    if (wants_jobs_) {
      print_answer("jobs", kWeek, store::ask_jobs);
    } else if (wants_events) {
      print_answer("events", kWeek, store::ask_events);
    } else {
      print_answer("history", Seconds(3600), store::ask_samples);
    }
    return 0;
  }

  int prune(const Setting& setting) {
    if (names_server())
      throw UserError(
          "--prune-before works on the data folder of a stopped server, and not with --server.");
    if (!words().empty() || wants_events_ || wants_jobs_)
      throw UserError(
          "--prune-before deletes every kind of history of every host, so it takes no filter.");
    const Time before = Value("--prune-before", setting).moment(wall_time());
    if (before > wall_time())
      throw UserError(format_time(before) +
                      " is in the future, so all history would be deleted. If you want that, "
                      "delete history.db.");
    // Before 3.51.3, SQLite can damage a WAL database that two processes write at once.
    const daemon::DataFolder folder(data_folder());
    store::Database history = store::open_history(folder.path(), store::Database::Access::kWrite);
    const int64_t bytes = store::used_bytes(history);
    store::prune_before(history, before);
    print("Deleted what was before " + format_time(before) + ", which was " +
          std::to_string(std::max<int64_t>(bytes - store::used_bytes(history), 0) >> 10U) +
          " KiB.\n");
    return 0;
  }

  bool wants_events_ = false;
  bool wants_jobs_ = false;
  std::optional<std::string> prune_before_;
};

}  // namespace

std::unique_ptr<Command> make_history() {
  return std::make_unique<History>();
}

}  // namespace gpusonde::cli
