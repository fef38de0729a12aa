// gpusonde free: GPUs that a job can have now.
#include "output/views/free.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "cli/fleet_command.hpp"
#include "cli/output.hpp"
#include "output/views/problems.hpp"

namespace gpusonde::cli {
namespace {

constexpr Seconds kBetweenLooks{5};

double mebibytes_in(const std::string& text) {
  if (const auto size = parse_mebibytes(text)) return *size;
  throw UserError("--min-memory needs a size such as 20G or 8000M, and not " + in_quotes(text) +
                  ".");
}

size_t count_in(const std::string& text) {
  const int64_t count = parse_integer(text).value_or(0);
  if (count < 1)
    throw UserError("--count needs a whole number from 1 up, and not " + in_quotes(text) + ".");
  return static_cast<size_t>(count);
}

class Free final : public FleetCommand {
 public:
  std::string examples() const override {
    return "  gpusonde free 'ws[01-12]' --min-memory 20G --model 4090\n"
           "  read host devices < <(gpusonde free 'ws[01-12]' --count 2)\n"
           "  ssh $host env $devices python train.py\n"
           "  gpus=$(gpusonde free --local --count 1 --format devices) &&\n"
           "      CUDA_VISIBLE_DEVICES=$gpus python train.py\n\n"
           "It reserves nothing: for that, see 'gpusonde reserve'.\n"
           "Exits 0 if there is such a GPU, 1 if there is none, and 3 if that is not known.\n";
  }

  int run() override {
    check_format(format_, {"lines", "devices", "json"});
    if (misses_node_states())
      throw UserError(
          "With a [scheduler], only the server knows which hosts are in service. Add --server "
          "URL.");
    bool is_complete = gather({.keeps_connections = waits_});
    if (results().size() > 1 && format_ == "devices")
      throw UserError("--format devices does not name the host, so give only one.");
    views::Offers offers = views::find_free(results(), wish_);
    if (waits_ && offers.empty() && is_complete)
      print_to_stderr(views::unchecked_line(results()) +
                      "Waiting for such a GPU. Ctrl-C gives up.\n");
    while (waits_ && offers.empty() && is_complete) {
      is_complete = gather_again(kBetweenLooks);
      offers = views::find_free(results(), wish_);
    }
    const Results all = results();
    const std::string unchecked = views::unchecked_line(all);
    if (format_ == "json") {
      print_to_stderr(views::caveats_of(offers));
      print(views::free_json(offers));
    } else {
      print_to_stderr(unchecked + views::caveats_of(offers) +
                      (offers.empty()
                           ? views::out_of_service_line(all) + views::reserved_line(all) +
                                 "There is no such free GPU.\n"
                           : ""));
      if (!offers.empty())
        print(format_ == "lines" ? views::free_lines(offers)
                                 : views::ids_of(offers.front()) + "\n");
    }
    if (!offers.empty()) return 0;
    return is_complete && unchecked.empty() ? 1 : kExitUnknown;
  }

 private:
  std::vector<Flag> own_flags() override {
    return {
        Flag{"--min-memory", "SIZE", "Only GPUs with this much free memory, such as 20G",
             [this](const auto& values) { wish_.min_memory_mib = mebibytes_in(values.back()); }},
        Flag{"--count", "N", "How many GPUs you need, on one host",
             [this](const auto& values) { wish_.count = count_in(values.back()); }},
        text_flag("--model", "TEXT", "Only GPUs whose model name contains this text", wish_.model),
        switch_flag("--shared",
                    "Also offer GPUs that others are using, if they have memory to spare",
                    wish_.can_share),
        switch_flag("--wait", "Look every 5 s until there is one", waits_),
        text_flag("--format", "FORMAT", "lines (the default), devices or json", format_)};
  }

  views::Wish wish_;
  bool waits_ = false;
  std::string format_ = "lines";
};

}  // namespace

std::unique_ptr<Command> make_free() {
  return std::make_unique<Free>();
}

}  // namespace gpusonde::cli
