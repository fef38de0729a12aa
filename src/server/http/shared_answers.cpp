#include "server/http/shared_answers.hpp"

#include <algorithm>
#include <atomic>
#include <ctime>
#include <deque>
#include <optional>
#include <set>
#include <stdexcept>
#include <utility>

#include "base/gzip.hpp"
#include "base/time.hpp"
#include "server/http/answers.hpp"

namespace gpusonde::server {
namespace {

// A rendering is shared for ten times the processor time that it took, within these bounds.
constexpr Seconds kCheapRendering{0.05};
constexpr Seconds kLongestSharing{5};
// A longer one is not kept for clients that may yet come.
constexpr size_t kMostKeptBytes = 8'000'000;

Seconds thread_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

Deadline from_now(Seconds time) {
  return std::chrono::steady_clock::now() + std::chrono::duration_cast<Deadline::duration>(time);
}

}  // namespace

// Whichever reader is ahead makes the next piece. All but is_fresh() need the lock on the work.
class SharedAnswers::Rendering {
 public:
  explicit Rendering(std::function<Pieces()> begin) : begin_(std::move(begin)) {}

  bool is_fresh() const { return std::chrono::steady_clock::now() < fresh_until_.load(); }

  // Returns false if its start has been dropped.
  bool add_reader() {
    if (dropped_ == 0) positions_.insert(0);
    return dropped_ == 0;
  }
  void remove_reader(size_t position) { positions_.erase(positions_.find(position)); }

  // The piece at the reader's position, which moves on. Nothing after the last.
  std::optional<std::string> read(size_t& position) {
    if (position == dropped_ + packed_.size()) {
      if (has_failed_) throw std::runtime_error("the rendering has failed");
      if (has_ended_) return std::nullopt;
      try {
        render();
      } catch (...) {
        has_failed_ = true;
        fresh_until_ = Deadline();
        throw;
      }
    }
    std::string piece = packed_[position - dropped_];
    remove_reader(position);
    positions_.insert(++position);
    for (; !is_fresh() && dropped_ < *positions_.begin(); ++dropped_) packed_.pop_front();
    return piece;
  }

 private:
  void render() {
    const Seconds before = thread_time();
    if (!pieces_) {
      begun_ = std::chrono::steady_clock::now();
      pieces_ = begin_();
      gzip_.emplace(Gzip::Direction::kPack);
    }
    const std::string text = pieces_();
    has_ended_ = text.empty();
    packed_.push_back(gzip_->add(text, has_ended_));
    packed_.back().shrink_to_fit();
    bytes_ += packed_.back().size();
    cost_ += thread_time() - before;
    Seconds life = std::clamp(10 * cost_, 10 * kCheapRendering, kLongestSharing);
    if (has_ended_) {
      pieces_ = nullptr;
      gzip_.reset();
      if (cost_ < kCheapRendering) life = {};
    }
    if (bytes_ > kMostKeptBytes) life = {};
    fresh_until_ = begun_ + std::chrono::duration_cast<Deadline::duration>(life);
  }

  std::function<Pieces()> begin_;
  Pieces pieces_;
  std::optional<Gzip> gzip_;
  Deadline begun_;
  Seconds cost_{};
  size_t bytes_ = 0;
  std::atomic<Deadline> fresh_until_ = from_now(kLongestSharing);
  bool has_ended_ = false;
  bool has_failed_ = false;
  std::deque<std::string> packed_;
  size_t dropped_ = 0;               // Pieces that every reader has passed.
  std::multiset<size_t> positions_;  // Of the readers.
};

class SharedAnswers::Reader {
 public:
  // The rendering has already been told of it.
  Reader(std::mutex& work, std::shared_ptr<Rendering> rendering, bool unpacks)
      : work_(work), rendering_(std::move(rendering)), unpacks_(unpacks) {}
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() {
    const std::lock_guard lock(work_);
    rendering_->remove_reader(position_);
  }

  std::string next() {
    for (;;) {
      const std::lock_guard lock(work_);
      if (unread_.empty()) {
        auto piece = rendering_->read(position_);
        if (!piece) return {};
        unread_ = std::move(*piece);
      }
      std::string bytes = unpacks_ ? unpack_some() : std::exchange(unread_, {});
      if (!bytes.empty()) return bytes;
    }
  }

 private:
  // A whole piece can unpack to megabytes, which every such client would hold.
  std::string unpack_some() {
    constexpr size_t kPackedBytes = 2048;
    if (!gzip_) gzip_.emplace(Gzip::Direction::kUnpack);
    std::string bytes = gzip_->add(std::string_view(unread_).substr(0, kPackedBytes), false);
    unread_.erase(0, kPackedBytes);
    return bytes;
  }

  std::mutex& work_;
  std::shared_ptr<Rendering> rendering_;
  bool unpacks_;
  std::optional<Gzip> gzip_;
  std::string unread_;  // Of the current piece.
  size_t position_ = 0;
};

Response SharedAnswers::stream(const Request& request, Response response,
                               std::function<Pieces()> begin) {
  std::string key = request.path;
  for (const auto& [name, value] : request.query) key += '\0' + name + '\0' + value;
  std::shared_ptr<Rendering> rendering;
  {
    const std::lock_guard work(work_);
    const std::lock_guard lock(renderings_mutex_);
    std::shared_ptr<Rendering>& latest = renderings_[key];
    if (!latest || !latest->is_fresh() || !latest->add_reader()) {
      latest = std::make_shared<Rendering>(std::move(begin));
      latest->add_reader();
    }
    rendering = latest;
  }
  if (takes_gzip(request)) response.headers["Content-Encoding"] = "gzip";
  const auto reader = std::make_shared<Reader>(work_, std::move(rendering), !takes_gzip(request));
  response.pieces = [reader] { return reader->next(); };
  return response;
}

void SharedAnswers::drop_old() {
  const std::lock_guard lock(renderings_mutex_);
  std::erase_if(renderings_, [](const auto& entry) { return !entry.second->is_fresh(); });
}

}  // namespace gpusonde::server
