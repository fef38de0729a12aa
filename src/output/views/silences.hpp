// A server's silences, for people.
#pragma once

#include <string>
#include <vector>

#include "output/views/style.hpp"

namespace gpusonde::views {

// A paragraph for each in the answer of GET /api/v1/silences. With `hosts`, only for those that
// concern one of them. Throws UserError.
std::string silences_text(const std::string& answer, const Style& style,
                          const std::vector<std::string>* hosts = nullptr);

}  // namespace gpusonde::views
