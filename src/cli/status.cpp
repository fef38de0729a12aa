// gpusonde status: the fleet, once.
#include "output/views/status.hpp"

#include <algorithm>

#include "cli/fleet_command.hpp"
#include "cli/output.hpp"
#include "cli/result_formats.hpp"

namespace gpusonde::cli {
namespace {

class Status final : public FleetCommand {
 public:
  std::string examples() const override {
    return "  gpusonde status 'ws[01-12]'\n"
           "  gpusonde status 'gpu[0001-2000]' -J bastion --problems\n"
           "  gpusonde status --server monitor:9840 --job 4812\n"
           "  ansible-inventory --list | gpusonde status --format csv\n\n"
           "Exits with the worst status: 0 ok, 1 warning, 2 critical, 3 unknown.\n";
  }

  int run() override {
    if (const ResultFormat* other = find_format(format_);
        other != nullptr && other->many != nullptr && format_ != "json")
      throw UserError("For " + format_ +
                      ", use 'gpusonde collect' with the same options. It counts runs.");
    check_format(format_, {"table", "json", "csv", "hosts"});
    Level worst = gather() ? Level::kOk : Level::kUnknown;
    Results all = compared_results();
    std::vector<Result> narrowed;
    if (filter().is_set()) {
      narrowed = filter().narrowed(all);
      all.clear();
      for (const Result& result : narrowed) all.push_back(&result);
      print_to_stderr(filter().remarks_on(narrowed));
    }
    for (const Result* result : all) worst = std::max(worst, result->status);
    if (format_ == "table")
      print(views::status_table(all, style(), only_problems_, is_wide_, silences_text(all)));
    if (format_ == "json") print(views::status_json(all, only_problems_));
    if (format_ == "csv") print(views::status_csv(all, only_problems_));
    if (format_ == "hosts") print(views::status_hosts(all, only_problems_));
    return exit_code_of(worst);
  }

 private:
  std::vector<Flag> own_flags() override {
    return {
        switch_flag("--problems", "Show only the hosts and cards with a problem", only_problems_),
        switch_flag("--wide", "Add a table of each host's RAM and disks", is_wide_),
        text_flag("--format", "FORMAT", "table (the default), json, csv or hosts", format_),
        job_flag()};
  }

  bool can_filter_by_user() const override { return true; }

  std::string format_ = "table";
  bool only_problems_ = false;
  bool is_wide_ = false;
};

}  // namespace

std::unique_ptr<Command> make_status() {
  return std::make_unique<Status>();
}

}  // namespace gpusonde::cli
