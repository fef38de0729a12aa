#pragma once

#include <string>

#include "model/result.hpp"

namespace gpusonde {

// One object on one line, without a newline.
// If `with_records` names any collectors, the others are given without their instances.
std::string format_json(const Result& result, const std::vector<std::string>& with_records = {});

// A JSON array with each element on a line of its own.
class JsonLines {
 public:
  void add(const std::string& element) { (text_ += text_.empty() ? "\n" : ",\n") += element; }
  std::string text() const { return "[" + text_ + "\n]\n"; }

 private:
  std::string text_;
};

// For a run that could not be started.
std::string format_json_error(std::string_view message);

}  // namespace gpusonde
