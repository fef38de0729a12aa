// What `top` shows and how it answers keys, apart from any terminal.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/devices.hpp"
#include "output/views/holder_filter.hpp"
#include "output/views/style.hpp"

namespace gpusonde::views {

class TopScreen {
 public:
  // Adds a run to the sparklines.
  void remember(const Result& result);

  // For --user-name and --job. No key undoes it.
  void show_only(HolderFilter holders) { only_ = std::move(holders); }

  // Returns false when the user quits.
  bool press(std::string_view keys);

  // At most `height` lines, none wider than the style's width.
  std::vector<std::string> lines(const Results& results, size_t host_count, const Style& style,
                                 size_t height);

 private:
  enum class Order { kHost, kUtilization, kMemory, kTemperature, kState };

  bool press_one(std::string_view key);
  void move(std::string_view key);
  void open_or_close();
  void type_filter(std::string_view key);
  std::vector<Device> chosen_cards(const Results& results) const;
  Results chosen_hosts(const Results& results) const;
  size_t scroll(size_t total, bool has_cursor);
  std::vector<std::string> list_lines(const Results& results, const Style& style);
  std::vector<std::string> detail_lines(const Results& results, const Style& style);
  std::vector<std::string> card_lines(std::span<const Device> cards, const Style& style) const;
  std::vector<std::string> row_of(const Device& card, const Style& style) const;
  std::string footer(size_t first, size_t last, size_t total) const;

  std::map<std::string, std::string> history_;  // For each host and card, one digit a run.
  Order order_ = Order::kHost;
  std::string filter_;
  HolderFilter only_;
  bool is_typing_ = false;
  bool only_problems_ = false;
  bool shows_hosts_ = false;
  size_t first_row_ = 0;
  size_t row_ = 0;  // Of the cursor. On a page without one, it is the first that is shown.
  std::vector<std::string> shown_cards_;  // The page that was last drawn, as keys of the history.
  std::string opened_card_;
  std::pair<size_t, size_t> place_in_list_;  // first_row_ and row_, while a card is open.
  size_t page_ = 1;
};

}  // namespace gpusonde::views
