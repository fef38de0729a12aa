#pragma once

#include <string>
#include <string_view>

#include "server/http/http.hpp"

namespace gpusonde::server {

inline Response json_answer(std::string text, unsigned status = 200) {
  return {status, "application/json", std::move(text)};
}

Response error_answer(unsigned status, std::string_view message);
Response csv_answer(std::string text, const std::string& name);

bool takes_gzip(const Request& request);
// Compresses a long body, if the client takes that.
void compress(const Request& request, Response& response);

}  // namespace gpusonde::server
