#include "base/gzip.hpp"

#include <libdeflate.h>
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <stdexcept>

namespace gpusonde {

Gzip::Gzip(Direction direction) : direction_(direction), stream_(std::make_unique<z_stream>()) {
  constexpr int kWindowWithGzipHead = 31;
  const int status = direction == Direction::kPack
                         ? deflateInit2(stream_.get(), Z_BEST_SPEED, Z_DEFLATED,
                                        kWindowWithGzipHead, 8, Z_DEFAULT_STRATEGY)
                         : inflateInit2(stream_.get(), kWindowWithGzipHead);
  if (status != Z_OK) throw std::runtime_error("zlib has no memory");
}

Gzip::~Gzip() {
  direction_ == Direction::kPack ? deflateEnd(stream_.get()) : inflateEnd(stream_.get());
}

std::string Gzip::add(std::string_view piece, bool is_last) {
  constexpr uInt kStep = 32768;
  if (piece.size() > UINT32_MAX) throw std::runtime_error("the text is too long for zlib");
  stream_->next_in = reinterpret_cast<const Bytef*>(piece.data());
  stream_->avail_in = static_cast<uInt>(piece.size());
  std::string bytes;
  do {
    bytes.resize(bytes.size() + kStep);
    stream_->next_out = reinterpret_cast<Bytef*>(bytes.data() + bytes.size() - kStep);
    stream_->avail_out = kStep;
    const int status = direction_ == Direction::kPack
                           ? deflate(stream_.get(), is_last ? Z_FINISH : Z_NO_FLUSH)
                           : inflate(stream_.get(), Z_NO_FLUSH);
    if (status < 0 && status != Z_BUF_ERROR) throw std::runtime_error("zlib has failed");
    bytes.resize(bytes.size() - stream_->avail_out);
  } while (stream_->avail_out == 0);
  return bytes;
}

std::optional<std::string> Gzip::unpack(std::string_view packed, size_t limit) {
  constexpr size_t kSizeBytes = 4;
  if (packed.size() < kSizeBytes) return std::nullopt;
  size_t size = 0;  // A stream ends with it, the lowest byte first.
  for (size_t i = 1; i <= kSizeBytes; ++i)
    size = size << 8U | static_cast<unsigned char>(packed[packed.size() - i]);
  constexpr size_t kBestRatio = 1032;
  if (size > std::min(limit, kBestRatio * packed.size())) return std::nullopt;
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> unpacker(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!unpacker) throw std::runtime_error("libdeflate has no memory");
  std::string bytes(size, '\0');
  size_t used = 0;
  if (libdeflate_gzip_decompress_ex(unpacker.get(), packed.data(), packed.size(), bytes.data(),
                                    size, &used, nullptr) != LIBDEFLATE_SUCCESS ||
      used != packed.size())
    return std::nullopt;
  return bytes;
}

}  // namespace gpusonde
