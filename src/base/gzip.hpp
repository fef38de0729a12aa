// gzip: zlib for a piece at a time, and the quicker libdeflate to unpack a whole stream. Everything
// here throws std::runtime_error.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct z_stream_s;

namespace gpusonde {

class Gzip {
 public:
  enum class Direction { kPack, kUnpack };

  explicit Gzip(Direction direction);
  ~Gzip();

  // It may hold back some or all of a piece until later ones come.
  std::string add(std::string_view piece, bool is_last);

  // All of one stream. Nothing if that is longer than `limit`, damaged, cut short, or followed by
  // other bytes.
  static std::optional<std::string> unpack(std::string_view packed, size_t limit);

 private:
  Direction direction_;
  std::unique_ptr<z_stream_s> stream_;
};

}  // namespace gpusonde
