#include "output/views/top_screen.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>
#include <utility>

#include "base/text.hpp"
#include "output/formats/grid.hpp"
#include "output/views/card_details.hpp"
#include "output/views/problems.hpp"
#include "output/views/resources.hpp"

namespace gpusonde::views {
namespace {

constexpr size_t kHistoryRuns = 20;
constexpr std::array<std::string_view, 8> kSparks{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
constexpr std::array<std::string_view, 5> kOrderNames{"host", "load", "memory", "temperature",
                                                      "state"};

std::string history_key(const Device& card) {
  return card.result->host + " " + card.id();
}

std::string bar(std::optional<double> share, size_t cells) {
  if (!share) return fmt::format("{:{}}", "", cells);
  const auto filled =
      static_cast<size_t>(std::lround(std::clamp(*share, 0.0, 1.0) * static_cast<double>(cells)));
  std::string text;
  for (size_t i = 0; i < cells; ++i) text += i < filled ? "█" : "░";
  return text;
}

std::string sparkline(std::string_view digits, size_t cells) {
  digits.remove_prefix(digits.size() - std::min(digits.size(), cells));
  std::string text(cells - digits.size(), ' ');
  for (const char digit : digits)
    text += digit == ' ' ? " " : kSparks.at(static_cast<size_t>(digit - '0'));
  return text;
}

// An arrow or paging key is ESC [ or ESC O, perhaps digits, and a last character.
size_t key_length(std::string_view keys) {
  if (!keys.starts_with("\x1b[") && !keys.starts_with("\x1bO")) return 1;
  return std::min(keys.find_first_not_of("0123456789;", 2), keys.size() - 1) + 1;
}

// `wanted` is in lower case.
bool is_found_by(const std::string& wanted, const Device& card) {
  const auto is_its_job = [&](const Holder& one) { return names_job(wanted, one.job); };
  const std::string words = joined({card.result->host, card.model, card.state_word(), card.users(),
                                    joined(card.reservers(), " ")},
                                   " ");
  return lower_case(words).find(wanted) != std::string::npos ||
         std::ranges::any_of(card.holders, is_its_job);
}

bool has_intruder(const Device& card) {
  return std::ranges::any_of(card.bookings, [&](const Booking& booking) {
    return std::ranges::find_first_of(card.holders, booking.intruders, {}, &Holder::user) !=
           card.holders.end();
  });
}

}  // namespace

void TopScreen::remember(const Result& result) {
  for (const Device& card : devices_of(result)) {
    std::string& digits = history_[history_key(card)];
    const double percent = std::clamp(card.utilization.value_or(0), 0.0, 100.0);
    digits += card.utilization ? static_cast<char>('0' + std::lround(percent * 7 / 100)) : ' ';
    if (digits.size() > kHistoryRuns) digits.erase(0, 1);
  }
}

bool TopScreen::press(std::string_view keys) {
  while (!keys.empty()) {
    const std::string_view key = keys.substr(0, key_length(keys));
    keys.remove_prefix(key.size());
    if (is_typing_) {
      type_filter(key);
    } else if (!press_one(key)) {
      return false;
    }
  }
  return true;
}

void TopScreen::type_filter(std::string_view key) {
  row_ = 0;
  if (key == "\x1b") filter_.clear();
  if (key == "\x1b" || key == "\n" || key == "\r") is_typing_ = false;
  if ((key == "\x7f" || key == "\b") && !filter_.empty()) filter_.pop_back();
  if (key.size() == 1 && key[0] >= ' ' && key[0] <= '~' && filter_.size() < 40) filter_ += key;
}

void TopScreen::move(std::string_view key) {
  const std::string_view special = key.size() > 2 ? key.substr(2) : "";
  if (key == "j" || special == "B") ++row_;
  if (key == "k" || special == "A") row_ -= std::min<size_t>(row_, 1);
  for (size_t* row : {&row_, &first_row_}) {
    if (key == " " || special == "6~") *row += page_;
    if (key == "b" || special == "5~") *row -= std::min(*row, page_);
  }
  if (key == "g" || special == "H") row_ = 0;
  if (key == "G" || special == "F") row_ = SIZE_MAX / 2;
}

void TopScreen::open_or_close() {
  if (!opened_card_.empty()) {
    opened_card_.clear();
    std::tie(first_row_, row_) = place_in_list_;
  } else if (row_ - first_row_ < shown_cards_.size()) {
    opened_card_ = shown_cards_[row_ - first_row_];
    place_in_list_ = {first_row_, std::exchange(row_, 0)};
  }
}

bool TopScreen::press_one(std::string_view key) {
  move(key);
  const bool is_open = !opened_card_.empty();
  if (key == "\n" || key == "\r" || (is_open && key == "\x1b")) open_or_close();
  if (is_open) return key != "q";
  if (key == "s")
    order_ = static_cast<Order>((static_cast<size_t>(order_) + 1) % kOrderNames.size());
  if (key == "p") only_problems_ = !only_problems_;
  if (key == "h") {
    shows_hosts_ = !shows_hosts_;
    row_ = 0;
  }
  if (key == "/" || key == "\x1b") filter_.clear();
  is_typing_ = key == "/";
  return key != "q";
}

std::vector<Device> TopScreen::chosen_cards(const Results& results) const {
  const std::string wanted = lower_case(filter_);
  std::vector<Device> chosen;
  for (const Result* result : results) {
    std::vector<Device> cards = shown_devices_of(*result);
    if (const Problem* failure = result->failure(); cards.empty() && failure != nullptr) {
      // A host without cards stands in the list as one, so that it cannot be overlooked.
      Device& stand_in = cards.emplace_back();
      stand_in.result = result;
      stand_in.state = DeviceState::kSick;
      stand_in.level = std::max(result->status, Level::kUnknown);
      stand_in.watch = name_of(failure->outcome);
      stand_in.model = failure->reason_name();
    } else {
      only_.keep_cards(cards);
    }
    for (Device& card : cards) {
      if ((wanted.empty() || is_found_by(wanted, card)) &&
          (!only_problems_ || card.level != Level::kOk))
        chosen.push_back(std::move(card));
    }
  }
  const auto rank = [this](const Device& card) -> std::optional<double> {
    switch (order_) {
      case Order::kUtilization: return card.utilization;
      case Order::kMemory: return card.memory_used_mib;
      case Order::kTemperature: return card.temperature;
      case Order::kState: return 10 * static_cast<int>(card.level) - static_cast<int>(card.state);
      case Order::kHost: break;
    }
    return std::nullopt;
  };
  if (order_ != Order::kHost) {
    std::stable_sort(chosen.begin(), chosen.end(),
                     [&](const Device& a, const Device& b) { return rank(a) > rank(b); });
  }
  return chosen;
}

std::vector<std::string> TopScreen::row_of(const Device& card, const Style& style) const {
  const size_t cells = std::clamp<size_t>(style.width / 8, 9, 15) - 5;
  const auto history = history_.find(history_key(card));
  const bool has_memory = card.memory_used_mib && card.memory_total_mib > 0;
  return {
      card.result->host,
      index_text(card),
      short_model(card.model),
      sparkline(history == history_.end() ? "" : history->second, cells + 1) +
          fmt::format(" {:>4}", percent_text(card.utilization)),
      bar(has_memory ? std::optional(*card.memory_used_mib / *card.memory_total_mib) : std::nullopt,
          cells) +
          fmt::format(" {:>7}", memory_text(card)),
      temperature_text(card.temperature),
      style.paint(card, clipped(card.state_word(), 13)),
      has_intruder(card) ? style.paint(Level::kWarning, users_text(card) + "!") : users_text(card),
      bookings_text(card)};
}

std::string TopScreen::footer(size_t first, size_t last, size_t total) const {
  if (is_typing_) return "Filter by host, model, state, user or job: " + filter_ + "_";
  const std::string place = fmt::format("{}-{} of {}", std::min(first + 1, last), last, total);
  if (!opened_card_.empty()) return place + "  q quit  Enter back  j/k scroll";
  return fmt::format("{}  q quit  s sort: {}  / filter{}  p {}  h {}", place,
                     kOrderNames.at(static_cast<size_t>(order_)),
                     filter_.empty() ? "" : ": " + filter_, only_problems_ ? "all" : "problems",
                     shows_hosts_ ? "GPUs" : "hosts  Enter card");
}

Results TopScreen::chosen_hosts(const Results& results) const {
  Results chosen = results;
  std::erase_if(chosen, [&](const Result* one) {
    return lower_case(one->host).find(lower_case(filter_)) == std::string::npos ||
           (only_problems_ && one->status == Level::kOk);
  });
  return chosen;
}

std::vector<std::string> TopScreen::card_lines(std::span<const Device> cards,
                                               const Style& style) const {
  Grid grid("lrlllrll");
  grid.add({"HOST", "#", "MODEL", "LOAD", "MEMORY GiB", "TEMP", "STATE", "USERS", "RESERVED"});
  for (const Device& card : cards) grid.add(row_of(card, style));
  grid.drop_empty_last_column();
  grid.fit(style.width - 1, {2, 7, 8, 0});
  std::vector<std::string> lines = grid.lines();
  lines.front() = style.bold(lines.front());
  for (size_t i = 0; i < lines.size(); ++i)
    lines[i].insert(0, i == row_ - first_row_ + 1 ? ">" : " ");
  return lines;
}

// Returns the end of the rows that are shown.
size_t TopScreen::scroll(size_t total, bool has_cursor) {
  const size_t last_start = total - std::min(total, page_);
  row_ = std::min(row_, has_cursor ? total - std::min<size_t>(total, 1) : last_start);
  const size_t first_start = has_cursor ? row_ + 1 - std::min(row_ + 1, page_) : row_;
  first_row_ = std::clamp(first_row_, first_start, std::min(row_, last_start));
  return std::min(total, first_row_ + page_);
}

// Like the next, it gives a head, a page of rows and the footer.
std::vector<std::string> TopScreen::list_lines(const Results& results, const Style& style) {
  const Results hosts = shows_hosts_ ? chosen_hosts(results) : Results();
  const std::vector<Device> cards = shows_hosts_ ? std::vector<Device>() : chosen_cards(results);
  const size_t total = hosts.size() + cards.size();
  const size_t last_row = scroll(total, !shows_hosts_);
  shown_cards_.clear();
  for (size_t row = first_row_; row < last_row && !shows_hosts_; ++row)
    shown_cards_.push_back(history_key(cards[row]));
  const auto page_of = [&](const auto& all) {
    return std::span(all).subspan(first_row_, last_row - first_row_);
  };
  std::vector<std::string> screen =
      shows_hosts_ ? resource_lines({page_of(hosts).begin(), page_of(hosts).end()}, style)
                   : card_lines(page_of(cards), style);
  screen.resize(page_ + 1);
  screen.push_back(footer(first_row_, last_row, total));
  return screen;
}

std::vector<std::string> TopScreen::detail_lines(const Results& results, const Style& style) {
  std::vector<std::string> details{"The host no longer lists this card."};
  for (const Result* result : results) {
    if (!opened_card_.starts_with(result->host + " ")) continue;
    const std::vector<Device> cards = devices_of(*result);
    if (const auto card = std::ranges::find(cards, opened_card_, history_key);
        card != cards.end()) {
      details = card_details(*card, style);
      break;
    }
    if (opened_card_ == result->host + " ") details.front() = style.bold(result->host);
    const std::string problems = problems_text({result}, style);
    for (const std::string_view line : lines_of(problems)) details.emplace_back(line);
  }
  const size_t last_row = scroll(details.size(), false);
  std::vector<std::string> screen{""};
  for (size_t row = first_row_; row < last_row; ++row) screen.push_back(std::move(details[row]));
  screen.resize(page_ + 1);
  screen.push_back(footer(first_row_, last_row, details.size()));
  return screen;
}

std::vector<std::string> TopScreen::lines(const Results& results, size_t host_count,
                                          const Style& style, size_t height) {
  page_ = std::max<size_t>(height, 4) - 3;
  std::vector<std::string> screen =
      opened_card_.empty() ? list_lines(results, style) : detail_lines(results, style);
  const size_t waiting = host_count - results.size();
  screen.insert(screen.begin(), summary_line(results) +
                                    (waiting > 0 ? fmt::format("; waiting for {}", waiting) : ""));
  screen.resize(std::min(screen.size(), height));
  for (std::string& line : screen) line = clipped(line, style.width);
  return screen;
}

}  // namespace gpusonde::views
