#pragma once

#include <string>

namespace gpusonde::views {

// One cell, which a spreadsheet takes as text whatever it holds.
std::string csv_text(const std::string& text);

}  // namespace gpusonde::views
