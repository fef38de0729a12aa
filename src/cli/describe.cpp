// gpusonde describe: the collectors, their outputs and watches, and every setting.
#include "output/formats/describe.hpp"

#include "cli/chosen_collectors.hpp"
#include "cli/command.hpp"
#include "cli/output.hpp"
#include "cli/setting_flags.hpp"

namespace gpusonde::cli {
namespace {

class Describe final : public Command {
 public:
  std::vector<Flag> flags() override {
    std::vector<Flag> flags;
    settings_.add_collectors(flags);
    flags.push_back(
        text_flag("--format", "FORMAT", "table (the default), json or markdown", format_));
    return flags;
  }

  std::string examples() const override {
    return "  gpusonde describe\n"
           "  gpusonde describe --collector gpus --format json\n";
  }

  int run() override {
    check_format(format_, {"table", "json", "markdown"});
    const ChosenCollectors chosen(settings_.tree());
    if (format_ == "table") print(describe_as_text(chosen.manifests));
    if (format_ == "json") print(describe_as_json(chosen.manifests, chosen.plugins.faults()));
    if (format_ == "markdown") print(describe_as_markdown(chosen.manifests));
    return 0;
  }

 private:
  SettingFlags settings_;
  std::string format_ = "table";
};

}  // namespace

std::unique_ptr<Command> make_describe() {
  return std::make_unique<Describe>();
}

}  // namespace gpusonde::cli
