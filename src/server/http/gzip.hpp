// gzip, a piece at a time. Only gzip.cpp includes zlib. Everything here throws std::runtime_error.
#pragma once

#include <memory>
#include <string>
#include <string_view>

struct z_stream_s;

namespace gpusonde::server {

class Gzip {
 public:
  enum class Direction { kPack, kUnpack };

  explicit Gzip(Direction direction);
  ~Gzip();

  // It may hold back some or all of a piece until later ones come.
  std::string add(std::string_view piece, bool is_last);

 private:
  Direction direction_;
  std::unique_ptr<z_stream_s> stream_;
};

}  // namespace gpusonde::server
