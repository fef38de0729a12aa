// gzip, a piece at a time. Only gzip.cpp includes zlib. Everything here throws std::runtime_error.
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

  // All of one stream, or its start if that is longer than `limit`. Nothing if it is damaged, cut
  // short, or followed by other bytes.
  static std::optional<std::string> unpack(std::string_view packed, size_t limit);

 private:
  Direction direction_;
  std::unique_ptr<z_stream_s> stream_;
};

}  // namespace gpusonde
