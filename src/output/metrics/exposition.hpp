// Prometheus's text format, version 0.0.4.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

namespace gpusonde::metrics {

using Label = std::pair<std::string_view, std::string_view>;

struct Family {
  std::string name;
  std::string help;
  bool is_counter = false;
};

// Adds one family's lines to a text. Its head comes with the first of them.
class Lines {
 public:
  Lines(const Family& family, std::string& text, bool& has_head)
      : family_(family), text_(text), has_head_(has_head) {}

  // A label with an empty value is left out. Values must be valid UTF-8, as all in a result is.
  void add(std::initializer_list<Label> labels, double value) {
    open();
    for (const Label& one : labels) label(one);
    close(value);
  }

  // The same in pieces.
  void open();
  void label(const Label& label);
  void close(double value);

 private:
  const Family& family_;
  std::string& text_;
  bool& has_head_;
};

}  // namespace gpusonde::metrics
