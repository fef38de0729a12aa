// The manifest of `amdgpu`, and the order of its work.
#include <algorithm>

#include "roster.hpp"

namespace amd {
namespace {

constexpr const char* kRetiredPages = "retired-pages";
// The memo's entry for a host without a card. It spares such a host the request for an hour.
constexpr const char* kNoCard = "none";
constexpr double kNoCardSeconds = 3600;
// A reset takes some seconds, in which no sensor can be read.
constexpr unsigned kRunsUntilFault = 2;

constexpr const char* kCheckCooling = "Check the card's fan and the host's airflow.";

// A setting applies to every vendor's watch of one name, so the thresholds are those of NVIDIA's.
constexpr std::array kCardWatches{
    watch({.name = "hot",
           .title = "High temperature",
           .kind = GPUSONDE_WATCH_ABOVE,
           .output = "edge-temperature",
           .warning = "80",
           .critical = "90",
           .runs = 3,
           .meaning = "The sensor at the edge of the chip reads hot. The chip's hottest spot, the "
                      "junction, may be far hotter; the watch thermal-margin covers it",
           .basis = "The thresholds are the same as for NVIDIA cards. In recordings, AMD cards "
                    "have limits of 85 to 100 °C",
           .action = kCheckCooling,
           .follows_load = true}),
    watch({.name = "thermal-margin",
           .title = "Near the slowdown temperature",
           .kind = GPUSONDE_WATCH_BELOW,
           .output = "thermal-margin",
           .warning = "4",
           .critical = "1",
           .runs = 3,
           .meaning = "The card's edge, junction or memory temperature is within 3 °C of its limit "
                      "(warning), or has reached its limit (critical)",
           .basis = "The driver's limits",
           .action = kCheckCooling,
           .explains = "hot",
           .follows_load = true}),
    watch({.name = "ecc-errors",
           .title = "Uncorrected ECC errors",
           .kind = GPUSONDE_WATCH_ABOVE,
           .output = "ecc-errors",
           .critical = "0",
           .meaning = "One of the card's hardware blocks, such as its memory, has counted an "
                      "uncorrectable error",
           .basis = "AMD's device-metrics-exporter",
           .action =
               "Stop the card's jobs and reboot the host. If errors return, replace the card."}),
    watch({.name = kRetiredPages,
           .title = "Bad memory pages",
           .meaning = "Warning: the driver has found a bad page of memory, and has not retired it "
                      "for 2 runs in a row",
           .basis = "The driver",
           .action = "Stop the card's jobs and reboot the host, so that the page is retired."}),
    watch({.name = "memory-full",
           .title = "GPU memory full",
           .kind = GPUSONDE_WATCH_ABOVE,
           .output = "memory-used-percent",
           .enabled = false,
           .warning = "95",
           .runs = 3,
           .meaning = "Little GPU memory is left. This is often harmless, since many frameworks "
                      "take all of it by design",
           .basis = "Our own",
           .action = "Check the application: it may leak memory or need a larger card.",
           .follows_load = true}),
    watch({.name = "missing",
           .title = "GPU missing",
           .kind = GPUSONDE_WATCH_EXPECTED,
           .output = "model",
           .enabled = false,
           .level = GPUSONDE_LEVEL_CRITICAL,
           .meaning = "A card named by --expect is absent, or the host has fewer cards than "
                      "--expect-count, counting all vendors",
           .basis = "Your --expect or --expect-count",
           .action = "Look for amdgpu errors in the kernel log and reboot the host. If the card "
                     "was removed, correct what is expected.",
           .drains_host = true}),
    watch({.name = kFault,
           .title = "GPU fault",
           .meaning = "Critical: a card is on the PCI bus without its driver; or, for 2 runs in a "
                      "row, reading the sensors hangs or none of a card's sensors can be read",
           .basis = "The driver",
           .action = "Look for amdgpu errors in the kernel log, and reboot the host."}),
    watch({.name = kVanished,
           .title = "GPU vanished",
           .meaning = "Critical: a card that was seen before is no longer listed",
           .basis = "The cards that the host listed in earlier runs",
           .action = "Look for amdgpu errors in the kernel log and reboot the host. If the card "
                     "was removed on purpose, run 'gpusonde forget'.",
           .drains_host = true,
           .rests_on_past = true}),
};

constexpr std::array kCardSettings{
    setting("boot-grace", "seconds", "300",
            "For this long after a boot, a missing card raises no alert"),
};
constexpr std::array kCardTemplates{kBus, kCards, kNodes, kSensors};

void fail_without_cards(const Step& step) {
  step.remark(GPUSONDE_REMARK_NO_DEVICES, "");
  step.fail(GPUSONDE_OUTCOME_MISCONFIGURED, "no-gpu", "There is no AMD GPU.");
}

// `bus` is what the host's lack of cards rests on.
void remember_no_cards(const Step& step, std::string_view bus) {
  Entry entry;
  stamp(entry, step);
  entry.set("bus", bus);
  step.refresh_memo(entries_text({{kNoCard, entry}}));
  fail_without_cards(step);
}

std::string summary_of(const Bus& bus) {
  std::string text;
  for (const auto& [address, device] : bus)
    text.append(address).append(device.driver.substr(0, 20));
  return text;
}

std::vector<Card> list_cards(const Bus& bus, const Reply& card_files, const Reply& node_files) {
  FilesByAddress files;
  add_card_files(card_files.out, files);
  auto nodes = read_nodes(node_files.out);
  std::vector<Card> cards;
  size_t others = 0;
  for (const auto& [address, device] : bus) {
    if (device.driver != "amdgpu") {
      others += !device.is_amd || device.is_accelerator ? 1U : 0U;
      continue;
    }
    Card& card = cards.emplace_back();
    card.address = address;
    card.files = std::move(files[address]);
    card.model = model_of(card.files.text("product_name"), device.device_id);
    card.nodes = std::move(nodes[card.address.substr(0, address.size() - 2)]);
    const std::string_view power = card.files.text("runtime_status");
    card.is_asleep = power == "suspended" || power == "suspending";
  }
  if (others > 0 || !std::ranges::all_of(cards, &Card::is_apu))
    std::erase_if(cards, [](const Card& one) { return one.is_apu(); });
  for (size_t n = 0; n < cards.size(); ++n) cards[n].index = static_cast<unsigned>(n);
  return cards;
}

// One request reads all cards, unless that would wake one.
std::vector<std::string> sensor_arguments(const std::vector<Card>& cards) {
  const auto is_plain = [](const Card& one) {
    return !one.is_asleep && one.address.starts_with('0');
  };
  if (cards.size() > 1 && std::ranges::all_of(cards, is_plain)) return {"0"};
  std::vector<std::string> addresses;
  for (const Card& card : cards) {
    if (!card.is_asleep) addresses.push_back(card.address);
  }
  return addresses;
}

void judge_card(const Step& step, const Card& card, const CardFiles& errors) {
  const std::string_view error = errors.text("gpu_busy_percent");
  // A card that has just fallen asleep gives the same errors as one in a reset, but only once.
  if (!card.is_asleep && !card.has_readings() && !error.empty() &&
      !contains(error, "No such file")) {
    step.report({kFault, card.id, GPUSONDE_LEVEL_CRITICAL,
                 card.name() + " cannot be read: " + excerpt(error), nullptr, card.id,
                 kRunsUntilFault});
  }
  if (card.has_unread_block())
    step.doubt(
        GPUSONDE_REMARK_NOTE, card.id,
        "Not checked: the error counts of " + card.name() + ", which the driver cannot get now.");
  if (!card.has_readings()) {
    step.report({kRetiredPages, card.id, GPUSONDE_LEVEL_UNKNOWN});
  } else if (const double pages = card.count_pages("PF"); pages > 0) {
    step.report(
        {kRetiredPages, card.id, GPUSONDE_LEVEL_WARNING,
         card.name() + " has bad pages of memory that are not retired: " + number_text(pages),
         nullptr, "", 2});
  }
  step.fact(card.id, GPUSONDE_FACT_IDENTITY, "index", "", std::to_string(card.index));
  step.fact(card.id, GPUSONDE_FACT_IDENTITY, "pci-address", "PCI", card.address);
  step.fact(card.id, GPUSONDE_FACT_IDENTITY, "serial", "serial",
            card.files.text("serial_number").substr(0, 100));
}

void read_and_judge(const Step& step, std::vector<Card>& cards) {
  FilesByAddress readings;
  FilesByAddress errors;
  for (const std::string& argument : sensor_arguments(cards)) {
    const auto reply = step.ask(kSensors.id, argument, 0, GPUSONDE_ASK_FIRST);
    if (!reply) return;
    if (reply->status == GPUSONDE_REPLY_HUNG) {
      step.report({kFault, GPUSONDE_HOST_INSTANCE, GPUSONDE_LEVEL_CRITICAL,
                   "The sensors of the AMD GPUs do not answer", nullptr, "", kRunsUntilFault});
    }
    if (!was_read(*reply)) return step.fail(*reply);
    add_card_files(reply->out, readings);
    add_card_files(reply->err, errors);
  }
  for (Card& card : cards) {
    card.files.lines.merge(readings[card.address].lines);
    judge_card(step, card, errors[card.address]);
    record(step, card);
  }
}

std::string host_named_in(std::string_view lines) {
  std::string_view name = after(lines, "/hostname:");
  std::string_view machine = after(lines, "/machine-id:");
  return std::string(take_until(name, '\n')).append(take_until(machine, '\n'));
}

void collect_cards(const Step& step) {
  const Entry no_card = read_entry(step.memo(), kNoCard);
  if (is_fresh(no_card, step, kNoCardSeconds)) return fail_without_cards(step);
  Entries memo = read_entries(step.memo());
  memo.erase(kNoCard);
  const bool had_cards = has_known_cards(memo);
  const auto bus_files = step.ask(kBus.id);
  if (had_cards) {
    step.ask(kCards.id);  // Asking at once spares a round trip.
    step.ask(kNodes.id);
  }
  if (!bus_files) return;
  // An older key line, or an account that allows only nvidia-smi, must fail no NVIDIA host.
  if (!was_read(*bus_files)) return had_cards ? step.fail(*bus_files) : fail_without_cards(step);
  const Bus bus = read_bus(bus_files->out);
  const std::string summary = summary_of(bus);
  const bool has_amd = std::ranges::any_of(bus, [](const auto& one) { return one.second.is_amd; });
  if (!had_cards &&
      (!has_amd || (is_of_this_boot(no_card, step) && no_card.text("bus") == summary)))
    return remember_no_cards(step, has_amd ? summary : "");

  const auto card_files = step.ask(kCards.id);
  const auto node_files = step.ask(kNodes.id);
  if (!card_files || !node_files) return;
  if (!was_read(*card_files)) return step.fail(*card_files);
  if (!was_read(*node_files)) return step.fail(*node_files);
  std::vector<Card> cards = list_cards(bus, *card_files, *node_files);
  identify(cards, bus, host_named_in(card_files->out), memo);
  const bool misses_cards = report_absent_cards(step, cards, bus, memo);
  step.keep_memo(entries_text(memo));
  if (!cards.empty()) return read_and_judge(step, cards);
  if (misses_cards) {
    return step.fail(
        GPUSONDE_OUTCOME_FAILED, "gpu-lost",
        "The driver amdgpu has none of the host's cards. Look for its errors in the kernel log.");
  }
  // Its driver may still be loading.
  step.booted_within("boot-grace") ? fail_without_cards(step) : remember_no_cards(step, summary);
}

}  // namespace

gpusonde_collector cards_manifest() {
  return collector({.name = kCardCollector,
                    .title = "Load, temperature and faults of each AMD GPU",
                    .noun = "GPU",
                    .outputs = kCardOutputs,
                    .watches = kCardWatches,
                    .settings = kCardSettings,
                    .templates = kCardTemplates,
                    .step = step_function<collect_cards>,
                    .forget = forget_function<forget_entry>,
                    .subject = GPUSONDE_SUBJECT_GPU,
                    .flags = GPUSONDE_LISTS_DEVICES | GPUSONDE_IS_DEFAULT | GPUSONDE_GIVES_WAY,
                    .vendor = kVendor,
                    .selector = "ROCR_VISIBLE_DEVICES"});
}

}  // namespace amd
