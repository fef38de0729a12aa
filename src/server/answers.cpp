#include "server/answers.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include "format/json_value.hpp"
#include "model/text.hpp"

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

void compress(const Request& request, Response& response) {
  constexpr size_t kLeastBytes = 8192;
  constexpr int kWindowWithGzipHead = 31;
  if (response.body.size() < kLeastBytes || response.body.size() > INT32_MAX ||
      request.header("accept-encoding").find("gzip") == std::string::npos)
    return;
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, kWindowWithGzipHead, 8, Z_DEFAULT_STRATEGY) !=
      Z_OK)
    return;
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ending(&stream, deflateEnd);
  // What does not shrink to half is sent as it is.
  std::string packed(response.body.size() / 2, '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(response.body.data());
  stream.avail_in = static_cast<uInt>(response.body.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  if (deflate(&stream, Z_FINISH) != Z_STREAM_END) return;
  packed.resize(stream.total_out);
  response.body = std::move(packed);
  response.headers["Content-Encoding"] = "gzip";
}

}  // namespace gpusonde::server
