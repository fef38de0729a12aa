#include "server/http/answers.hpp"

#include "base/gzip.hpp"
#include "base/text.hpp"
#include "output/formats/json_value.hpp"

namespace gpusonde::server {

Response error_answer(unsigned status, std::string_view message) {
  return json_answer(json_text({{"error", printable(message, 1000)}}) + "\n", status);
}

Response csv_answer(std::string text, const std::string& name) {
  return {200,
          "text/csv; charset=utf-8",
          std::move(text),
          {{"Content-Disposition", "attachment; filename=\"gpusonde-" + name + ".csv\""}}};
}

bool takes_gzip(const Request& request) {
  return request.header("accept-encoding").find("gzip") != std::string::npos;
}

void compress(const Request& request, Response& response) {
  constexpr size_t kLeastBytes = 8192;
  if (response.body.size() < kLeastBytes || !takes_gzip(request)) return;
  response.body = Gzip(Gzip::Direction::kPack).add(response.body, true);
  response.headers["Content-Encoding"] = "gzip";
}

}  // namespace gpusonde::server
