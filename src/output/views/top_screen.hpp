// What `top` shows and how it answers keys, apart from any terminal.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/devices.hpp"
#include "output/views/style.hpp"

namespace gpusonde::views {

class TopScreen {
 public:
  // Adds a run to the sparklines.
  void remember(const Result& result);

  // For --user-name. No key undoes it.
  void show_only_user(std::string user) { only_user_ = std::move(user); }

  // Returns false when the user quits.
  bool press(std::string_view keys);

  // At most `height` lines, none wider than the style's width.
  std::vector<std::string> lines(const Results& results, size_t host_count, const Style& style,
                                 size_t height);

 private:
  enum class Order { kHost, kUtilization, kMemory, kTemperature, kState };

  bool press_one(std::string_view key);
  void type_filter(std::string_view key);
  std::vector<Device> chosen_cards(const Results& results) const;
  Results chosen_hosts(const Results& results) const;
  std::vector<std::string> card_lines(std::span<const Device> cards, const Style& style) const;
  std::vector<std::string> row_of(const Device& card, const Style& style) const;
  std::string footer(size_t first, size_t last, size_t total) const;

  std::map<std::string, std::string> history_;  // For each host and card, one digit a run.
  Order order_ = Order::kHost;
  std::string filter_;
  std::string only_user_;
  bool is_typing_ = false;
  bool only_problems_ = false;
  bool shows_hosts_ = false;
  size_t first_row_ = 0;
  size_t page_ = 1;
};

}  // namespace gpusonde::views
