// gpusonde who: what each user holds.
#include "output/views/who.hpp"

#include "cli/fleet_command.hpp"
#include "cli/output.hpp"
#include "output/views/problems.hpp"

namespace gpusonde::cli {
namespace {

class Who final : public FleetCommand {
 public:
  std::string examples() const override {
    return "  gpusonde who 'ws[01-12]'\n"
           "  gpusonde who 'ws[01-12]' --user-name ada\n\n"
           "IDLE counts the GPUs that a user holds and that do nothing at this moment.\n"
           "Exits 0, or 3 if a host could not be checked.\n";
  }

  int run() override {
    check_format(format_, {"table", "json"});
    const bool is_complete = gather();
    const std::string unchecked = views::unchecked_line(results());
    print(format_ == "json" ? views::who_json(results(), user_name())
                            : views::who_table(results(), style(), user_name()) + unchecked);
    return is_complete && unchecked.empty() ? 0 : kExitUnknown;
  }

 private:
  std::vector<Flag> own_flags() override {
    return {text_flag("--format", "FORMAT", "table (the default) or json", format_)};
  }

  bool can_filter_by_user() const override { return true; }

  std::string format_ = "table";
};

}  // namespace

std::unique_ptr<Command> make_who() {
  return std::make_unique<Who>();
}

}  // namespace gpusonde::cli
