// Each MIG device as a partition of its card.
#include <algorithm>
#include <vector>

#include "collectors.hpp"
#include "mig/reading.hpp"
#include "plugin.hpp"
#include "smi/identity.hpp"
#include "smi/roll_call.hpp"
#include "smi/templates.hpp"

namespace nvidia::mig {
namespace {

constexpr gpusonde_template kReport =
    smi::command("nvidia.mig", "nvidia-smi -q -i {fields}",
                 "^GPU GPU.UUID MIG Index nstance.ID Process Memory Total Used");
constexpr std::array kTemplates{smi::kList, kReport};

constexpr auto kInfo = GPUSONDE_OUTPUT_INFO;
constexpr auto kGauge = GPUSONDE_OUTPUT_GAUGE;
constexpr std::array kOutputs{
    with_role(GPUSONDE_ROLE_PARENT, output("gpu", "GPU", nullptr, kInfo, nullptr,
                                           "The UUID of the card that the MIG device is on")),
    with_role(GPUSONDE_ROLE_INDEX, output("index", "Index", nullptr, kInfo, nullptr,
                                          "The MIG device's number on its card")),
    with_role(GPUSONDE_ROLE_MODEL,
              output("model", "Model", nullptr, kInfo, nullptr, "Such as MIG 3g.40gb H100")),
    output("profile", "Profile", nullptr, kInfo, nullptr),
    with_role(GPUSONDE_ROLE_MEMORY_USED,
              output("memory-used", "Used memory", "MiB", kGauge, "mem")),
    with_role(
        GPUSONDE_ROLE_MEMORY_TOTAL,
        output("memory-total", "Total memory", "MiB", kGauge, nullptr,
               "The compute instances of one GPU instance each get an equal part of its memory")),
    with_role(
        GPUSONDE_ROLE_MEMORY_SHARING,
        output(
            "memory-sharing", "Shares its memory with", nullptr, kInfo, nullptr,
            "'partitions' while another compute instance of the same GPU instance has a process")),
    with_role(GPUSONDE_ROLE_SHARE, output("share", "Share of the card", "%", kInfo, nullptr,
                                          "The MIG device's share of the card's compute slices")),
    output("pids", "Process ids", nullptr, kInfo, nullptr),
};

// The memo, while a card has been seen in MIG mode.
constexpr const char* kHadCards = "partitioned";

struct MigCard {
  std::string uuid;
  unsigned index;
  std::string_view model;
};

// Without `health`, all that hints at MIG mode is a card without a load reading.
std::vector<MigCard> cards_in_mig_mode(const Step& step) {
  const bool knows_mode = step.needed_instance("health", 0) != nullptr;
  const char* source = knows_mode ? "health" : "gpus";
  std::vector<MigCard> cards;
  for (size_t n = 0; step.needed_instance(source, n) != nullptr; ++n) {
    if (knows_mode ? step.needed_text(source, n, "mig-mode") != "enabled"
                   : step.needed_cell(source, n, "utilization").kind != GPUSONDE_CELL_ABSENT)
      continue;
    if (const auto index = step.needed_number(source, n, "index")) {
      cards.push_back({step.needed_instance(source, n), static_cast<unsigned>(*index),
                       step.needed_text(source, n, "model")});
    }
  }
  return cards;
}

// From the tables of profiles in NVIDIA's MIG user guide.
double slices_of(std::string_view model) {
  if (contains(model, "A30") || contains(model, "RTX PRO 6000")) return 4;
  return contains(model, "RTX PRO") ? 2 : 7;
}

// "H100" for "NVIDIA H100 80GB HBM3" and "A100" for "NVIDIA A100-SXM4-40GB". The card's memory in
// the name would mislead.
std::string_view family_of(std::string_view model) {
  if (model.starts_with("NVIDIA ")) model = after(model, " ");
  return model.substr(0, model.starts_with("RTX PRO ") ? 12 : model.find_first_of(" -"));
}

void record(const Step& step, const MigCard& card, unsigned index, const Partitions& all) {
  const Partition& own = all.at(index);
  double sharers = 0;
  bool is_used_by_others = false;
  for (const auto& [other_index, other] : all) {
    if (other.gpu_instance != own.gpu_instance) continue;
    ++sharers;
    is_used_by_others = is_used_by_others || (other_index != index && !other.pids.empty());
  }
  const auto part_of = [&](std::optional<double> mib) {
    return mib ? number(std::floor(*mib / sharers)) : absent();
  };
  const auto slices = parse<unsigned>(own.profile.substr(0, own.profile.find_first_of("cg")));
  const double share =
      std::min(100.0, std::round(slices.value_or(1) * 1e4 / slices_of(card.model)) / 100);
  std::string pids;
  for (const unsigned pid : own.pids) pids += (pids.empty() ? "" : ",") + std::to_string(pid);
  const std::string model =
      "MIG " + std::string(own.profile) + " " + std::string(family_of(card.model));
  step.record(std::string(own.uuid),
              "GPU " + std::to_string(card.index) + "." + std::to_string(index),
              smi::short_uuid(card.uuid) + "." + std::to_string(index),
              std::array{text(card.uuid), number(index), text(model), text(own.profile),
                         part_of(own.used_mib), part_of(own.total_mib),
                         is_used_by_others ? text("partitions") : absent(), number(share),
                         text_if_any(pids)});
}

void record_card(const Step& step, const MigCard& card, const Partitions* partitions) {
  const std::string name = smi::name_of(card.index, card.uuid);
  // The two replies differ if the card was repartitioned between them.
  const auto is_in_both = [](const auto& one) {
    return !one.second.uuid.empty() && one.second.gpu_instance;
  };
  if (partitions == nullptr || !std::ranges::all_of(*partitions, is_in_both)) {
    return step.remark(GPUSONDE_REMARK_PARTIAL,
                       "Not checked: the MIG devices of " + name +
                           ", which nvidia-smi -L and -q do not both show.");
  }
  if (partitions->empty()) {
    step.remark(GPUSONDE_REMARK_NOTE,
                name +
                    " is in MIG mode, and this account sees no MIG device "
                    "on it. Create one with 'nvidia-smi mig', or turn MIG off.");
  }
  for (const auto& [index, partition] : *partitions) record(step, card, index, *partitions);
}

void collect(const Step& step) {
  if (!step.wait_for("health")) return;
  const std::vector<MigCard> cards = cards_in_mig_mode(step);
  if (cards.empty() && step.memo() == kHadCards && step.needed_instance("gpus", 0) == nullptr) {
    return step.fail(GPUSONDE_OUTCOME_FAILED, "unreadable",
                     "The MIG devices are not known while their cards cannot be read.");
  }
  if (cards.empty()) {
    if (!step.memo().empty()) step.keep_memo("");
    return step.fail(GPUSONDE_OUTCOME_SKIPPED, "no-devices", "No MIG mode.");
  }
  std::vector<unsigned> indexes;
  indexes.reserve(cards.size());
  for (const MigCard& card : cards) indexes.push_back(card.index);
  const auto list = step.ask(smi::kList.id);
  const auto report = step.ask(kReport.id, smi::index_list(indexes));
  if (!list || !report) return;
  if (report->status == GPUSONDE_REPLY_REFUSED) {
    return step.fail(GPUSONDE_OUTCOME_SKIPPED, "request-refused",
                     "This key's line is too old to list MIG devices. Install a new line from "
                     "'gpusonde authorized-key'.");
  }
  if (!list->done()) return step.fail(*list);
  if (!report->done()) return step.fail(*report);
  step.keep_memo(kHadCards);
  const auto partitions = read_partitions(list->out, report->out);
  for (const MigCard& card : cards) {
    const auto found = partitions.find(card.uuid);
    record_card(step, card, found == partitions.end() ? nullptr : &found->second);
  }
}

}  // namespace

gpusonde_collector manifest() {
  return collector({.name = "mig",
                    .title = "The partitions of each NVIDIA GPU in MIG mode",
                    .noun = "MIG device",
                    .needs = "gpus",
                    .outputs = kOutputs,
                    .templates = kTemplates,
                    .step = step_function<collect>,
                    .subject = GPUSONDE_SUBJECT_PARTITION,
                    .flags = GPUSONDE_LISTS_DEVICES | GPUSONDE_IS_DEFAULT | GPUSONDE_ONE_PER_JOB |
                             GPUSONDE_GIVES_WAY,
                    .vendor = kVendor,
                    .selector = "CUDA_VISIBLE_DEVICES"});
}

}  // namespace nvidia::mig
