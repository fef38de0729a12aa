#include "model/cards.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "model/text.hpp"

namespace gpusonde {
namespace {

// Our own figures. Below them, load without a process to its name is taken for a desktop's.
constexpr double kDesktopMemoryShare = 0.3;
constexpr double kDesktopMemoryMib = 2560;
constexpr double kDesktopUtilization = 30;
constexpr double kDesktopProgramMib = 1024;
constexpr double kIdleUtilization = 2;
constexpr double kIdleMpsServerMib = 128;  // It takes about 30, and before Volta its clients' too.

// Parts of a desktop that nvidia-smi also lists as computing.
bool is_desktop(const Holder& holder) {
  constexpr std::array<std::string_view, 9> kPrograms{
      "Xorg",     "Xwayland",          "gnome-shell", "gnome-remote-desktop-daemon", "kwin_wayland",
      "kwin_x11", "mutter-x11-frames", "nautilus",    "snapd-desktop-integration"};
  return holder.memory_mib <= kDesktopProgramMib &&
         std::find(kPrograms.begin(), kPrograms.end(), holder.program) != kPrograms.end();
}

// The server of CUDA's Multi-Process Service stays on a card after its last client has left.
bool is_waiting_for_clients(const Holder& holder, const Card& card) {
  return holder.program == "nvidia-cuda-mps-server" && holder.memory_mib <= kIdleMpsServerMib &&
         card.is_idle();
}

std::optional<double> number_in(const Collection& collection, const Record& record,
                                std::string_view output) {
  const auto* number = std::get_if<double>(&collection.cell(record, output));
  return number == nullptr ? std::nullopt : std::optional(*number);
}

Holder holder_of(const Collection& processes, const Record& record) {
  const auto text = [&](std::string_view output) {
    return format_cell(processes.cell(record, output));
  };
  Holder holder{text("user"), text("program"), "",
                number_in(processes, record, "memory-used").value_or(0),
                number_in(processes, record, "age")};
  if (holder.user.empty()) holder.user = "?";
  for (const char* kind : {"container", "pod", "job"}) {
    if (const std::string id = text(kind); !id.empty()) {
      holder.job = kind == std::string_view("job") ? id : kind + (":" + id);
    }
  }
  return holder;
}

CardState state_of(const Card& card, bool is_certain) {
  if (card.level >= Level::kWarning) return CardState::kSick;
  if (!card.holders.empty()) return card.is_idle() ? CardState::kIdle : CardState::kBusy;
  if (!card.utilization || !card.memory_used_mib || !card.memory_total_mib)
    return CardState::kUnknown;
  // Processes in another PID namespace are not listed, but their load shows.
  if (*card.memory_used_mib >
          std::min(kDesktopMemoryMib, kDesktopMemoryShare * *card.memory_total_mib) ||
      *card.utilization > kDesktopUtilization) {
    return CardState::kBusy;
  }
  return is_certain && card.level == Level::kOk ? CardState::kFree : CardState::kUnknown;
}

Card card_of(const Result& result, const Collection& gpus, const Record& record) {
  Card card;
  card.result = &result;
  card.uuid = record.instance;
  card.index = number_in(gpus, record, "index");
  card.model = format_cell(gpus.cell(record, "model"));
  card.utilization = number_in(gpus, record, "utilization");
  card.memory_used_mib = number_in(gpus, record, "memory-used");
  card.memory_total_mib = number_in(gpus, record, "memory-total");
  card.temperature = number_in(gpus, record, "temperature");
  card.power = number_in(gpus, record, "power");
  const bool has_error =
      std::find(record.cells.begin(), record.cells.end(), Cell(Unreadable())) != record.cells.end();
  card.level = has_error ? Level::kUnknown : Level::kOk;
  return card;
}

using Positions = std::map<std::string, size_t>;

// Returns whether all holders are known.
bool add_holders(const Collection* processes, const Positions& positions,
                 std::vector<Card>& cards) {
  if (processes == nullptr) return false;
  bool is_complete = processes->outcome() != Outcome::kSkipped;
  for (const Record& record : processes->records) {
    const auto card = positions.find(format_cell(processes->cell(record, "gpu")));
    Holder holder = holder_of(*processes, record);
    is_complete = is_complete && card != positions.end();
    if (card != positions.end() && !is_desktop(holder) &&
        !is_waiting_for_clients(holder, cards[card->second]))
      cards[card->second].holders.push_back(std::move(holder));
  }
  return is_complete;
}

bool may_be_about_cards(const Alert& alert) {
  return alert.name.collector != "rdma" && alert.name.collector != "system";
}

// A collector that is skipped has nothing to look at, or never may, and `free` says so.
void add_doubts(const Collection* collection, std::vector<Card>& cards) {
  if (collection == nullptr || collection->outcome() == Outcome::kSkipped) return;
  for (Card& card : cards) {
    card.may_be_free = card.may_be_free && !collection->failure && !collection->partial &&
                       !collection->doubted.contains(card.uuid);
  }
}

// A card whose health is not known, or on which no job may start, is not free.
void add_health(const Collection* health, const Positions& positions, std::vector<Card>& cards) {
  if (health == nullptr || health->outcome() == Outcome::kSkipped) return;
  for (Card& card : cards) card.may_be_free = false;
  for (const Record& record : health->records) {
    const auto card = positions.find(record.instance);
    if (card == positions.end()) continue;
    const Cell& mode = health->cell(record, "compute-mode");
    cards[card->second].may_be_free = mode != Cell("prohibited") && mode != Cell(Unreadable());
  }
}

// Also adds the cards that are gone. Returns false if an alert concerns all of the cards, or may.
bool add_alerts(const Result& result, Positions& positions, std::vector<Card>& cards) {
  for (const Alert& alert : result.alerts) {
    const std::string& instance = alert.name.instance;
    if (!alert.stale && alert.is_of_gone_card() &&
        positions.try_emplace(instance, cards.size()).second) {
      cards.emplace_back().result = &result;
      cards.back().uuid = instance;
      if (const auto index = alert.identity.find("index"); index != alert.identity.end())
        cards.back().index = parse_number(index->second.front());
    }
  }
  bool are_placed = true;
  for (const Alert& alert : result.alerts) {
    const std::string& instance = alert.name.instance;
    if (alert.name.watch == "idle") continue;  // Such a card is held, and not sick.
    are_placed = are_placed && !alert.drains_host;
    const auto position = positions.find(instance);
    const Level level = alert.stale ? Level::kUnknown : alert.level;
    if (position == positions.end()) {
      are_placed = are_placed && (alert.caused_by || !may_be_about_cards(alert));
    } else if (Card& card = cards[position->second]; card.level < level) {
      card.level = level;
      card.watch = alert.name.watch;
    }
  }
  for (const Pending& breach : result.pending) {
    const auto position = positions.find(breach.name.instance);
    if (position != positions.end()) cards[position->second].may_be_free = false;
  }
  return are_placed;
}

}  // namespace

bool Card::is_idle() const {
  return utilization && *utilization <= kIdleUtilization;
}

std::string_view name_of(CardState state) {
  switch (state) {
    case CardState::kFree: return "free";
    case CardState::kBusy: return "busy";
    case CardState::kIdle: return "idle";
    case CardState::kSick: return "sick";
    case CardState::kUnknown: break;
  }
  return "unknown";
}

std::string Card::state_word() const {
  return state == CardState::kSick ? watch : std::string(name_of(state));
}

std::string short_model(std::string_view name) {
  for (const std::string_view prefix : {"NVIDIA ", "GeForce ", "Tesla "}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  return std::string(name);
}

std::string Card::users() const {
  std::vector<std::string> names;
  for (const Holder& holder : holders) {
    if (std::find(names.begin(), names.end(), holder.user) == names.end())
      names.push_back(holder.user);
  }
  return joined(names, ",");
}

std::vector<Card> cards_of(const Result& result) {
  std::vector<Card> cards;
  const Collection* gpus = result.find("gpus");
  if (gpus == nullptr) return cards;
  Positions positions;
  for (const Record& record : gpus->records) {
    positions[record.instance] = cards.size();
    cards.push_back(card_of(result, *gpus, record));
  }
  const bool knows_holders = add_holders(result.find("processes"), positions, cards);
  add_health(result.find("health"), positions, cards);
  for (const char* collector : kDefaultCollectors) add_doubts(result.find(collector), cards);
  add_doubts(result.find("processes"), cards);
  const bool knows_alerts = add_alerts(result, positions, cards);
  for (Card& card : cards) {
    card.state = state_of(card, card.may_be_free && knows_holders && knows_alerts);
    if (card.state == CardState::kBusy && card.holders.empty()) {
      card.holders.push_back({"?", "", "", card.memory_used_mib.value_or(0), {}});
    }
  }
  return cards;
}

}  // namespace gpusonde
