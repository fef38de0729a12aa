// gpusonde inventory: cards, slots, links and switches.
#include "output/compat/inventory.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "cli/fleet_command.hpp"
#include "cli/output.hpp"
#include "config/collector_choice.hpp"
#include "output/views/differences.hpp"

namespace gpusonde::cli {
namespace {

class Inventory final : public FleetCommand {
 public:
  std::string examples() const override {
    return "  gpusonde inventory 'gpu[01-12]'\n"
           "  gpusonde inventory 'gpu[01-12]' --output inventory.json\n"
           "  gpusonde inventory 'gpu[01-12]' --diff\n"
           "  gpusonde inventory gpu01 --refresh --format csv\n\n"
           "Exits 0, or 3 if a host's inventory could not be read whole.\n";
  }

  int run() override {
    if (format_.empty()) format_ = file_.empty() ? "table" : format_of_file();
    check_format(format_, {"table", "json", "csv", "nvsentinel"});
    if (shows_differences_) check_format(format_, {"table", "json"});
    if (refreshes_ && has_server())
      throw UserError("--refresh does nothing with --server. Leave it out.");
    const bool is_complete = gather();
    Results all = results();
    if (!user_name().empty()) {
      std::erase_if(all, [&](const Result* result) { return filter().narrowed({result}).empty(); });
      if (all.empty()) print_to_stderr(filter().holds_nothing_line());
    }
    const std::string text = text_of(all);
    if (file_.empty()) print(text);
    if (!file_.empty() && is_complete) publish_file(file_, "the inventory", text);
    const auto has_problem = [this](const Result* result) {
      return shows_differences_ ? !has_read_cards(*result)
                                : !views::inventory_problem(*result).empty();
    };
    return is_complete && std::none_of(all.begin(), all.end(), has_problem) ? 0 : kExitUnknown;
  }

 private:
  std::string text_of(const Results& all) const {
    const views::Style shown = file_.empty() ? style() : views::Style();
    if (shows_differences_)
      return format_ == "json" ? views::differences_json(all) : views::differences_text(all, shown);
    if (format_ == "json") return views::inventory_json(all);
    if (format_ == "csv") return views::inventory_csv(all);
    return format_ == "table" ? views::inventory_table(all, shown) : nvsentinel_text(all);
  }

  std::vector<Flag> own_flags() override {
    return {text_flag("--format", "FORMAT",
                      "table (the default), json, csv, or nvsentinel for one host", format_),
            text_flag("--output", "FILE",
                      "Write to this file atomically, as JSON unless it ends in .csv", file_),
            switch_flag("--diff", "Only what differs among the hosts of each model",
                        shows_differences_),
            switch_flag("--refresh", "Read the inventory again now, even if nothing has changed",
                        refreshes_)};
  }

  void choose_collectors(SettingsTree& tree) const override {
    tree.set("collectors", shows_differences_ ? kDefaultCollectors : views::kInventoryCollector,
             "the view");
    complete_collectors(tree, engine().plugins().manifests(),
                        user_name().empty() ? CollectorUse::kExactView : CollectorUse::kView);
    if (refreshes_) tree.set(views::kInventoryMaxAge, "0", "--refresh");
  }

  bool can_filter_by_user() const override { return true; }
  bool needs_records(const Manifest& collector) const override {
    return collector.name == views::kInventoryCollector || FleetCommand::needs_records(collector);
  }

  // That format cannot say that a card is missing, so it is whole or nothing.
  std::string nvsentinel_text(const Results& all) const {
    if (all.size() != 1) throw UserError("--format nvsentinel describes one host, so name one.");
    const std::string problem = views::inventory_problem(*all.front());
    if (!problem.empty()) throw UserError(all.front()->host + ": " + problem);
    return views::nvsentinel_json(*all.front(), node_name());
  }

  std::string format_of_file() const { return file_.ends_with(".csv") ? "csv" : "json"; }

  std::string format_;
  std::string file_;
  bool refreshes_ = false;
  bool shows_differences_ = false;
};

}  // namespace

std::unique_ptr<Command> make_inventory() {
  return std::make_unique<Inventory>();
}

}  // namespace gpusonde::cli
