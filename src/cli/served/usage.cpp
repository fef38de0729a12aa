// gpusonde usage: hours and energy, from a server's history.
#include "base/clock_time.hpp"
#include "cli/output.hpp"
#include "cli/served/commands.hpp"
#include "cli/served/history_command.hpp"

namespace gpusonde::cli {
namespace {

class Usage final : public HistoryCommand {
 public:
  std::vector<Flag> flags() override {
    std::vector<Flag> flags = range_flags("7d");
    flags.insert(
        flags.end(),
        {question("gpu", "UUID", "With --by gpu: only this card, in any host"),
         question("user", "NAME", "Only this user", "user-name"),
         question("by", "WHAT",
                  "user (the default), job, host, model, day, month, total, or gpu for its energy"),
         question("user", "NAME", "The same as --user-name")});
    add_sources(flags);
    return flags;
  }

  std::string examples() const override {
    return "  gpusonde usage --from 30d\n"
           "  gpusonde usage --by job --user-name ada --format csv\n\n"
           "idle_hours are those of the GPU-hours in which the card did nothing, and\n"
           "reserved_unused_hours those of the reserved ones in which it had no process.\n"
           "The percentages are of capacity_hours. Days and months are those of UTC.\n";
  }

 private:
  int ask_and_print() override {
    const store::Question asked = store::Question::of(words(), kWeek);
    print_answer("usage", kWeek, store::ask_usage);
    if (!has_printed_table() || asked.by == "gpu") return 0;
    const auto [from, to] = store::hours_of(asked);
    print("\nAll this is from " + format_local_time(from) + " to " + format_local_time(to) +
          (asked.by == "total" ? ".\n" : ". In total:\n"));
    if (asked.by == "total") return 0;
    words()["by"] = "total";
    print_answer("usage", kWeek, store::ask_usage);
    return 0;
  }
};

}  // namespace

std::unique_ptr<Command> make_usage() {
  return std::make_unique<Usage>();
}

}  // namespace gpusonde::cli
