// Many clients of one long answer.
#include "server/http/shared_answers.hpp"

#include <gmock/gmock.h>

#include <random>
#include <thread>

#include "base/gzip.hpp"

namespace gpusonde::test {
namespace {

class SharedAnswers : public testing::Test {
 protected:
  static constexpr int kPieces = 200;

  server::Response ask(const std::string& path, bool takes_gzip) {
    server::Request request{"GET", path, {}, {}, ""};
    if (takes_gzip) request.headers["accept-encoding"] = "gzip";
    return answers.stream(request, {}, [this] {
      ++renderings;
      return [this, done = 0]() mutable {
        if (done == fails_at) throw std::bad_alloc();
        return done == kPieces ? "" : piece(done++);
      };
    });
  }

  static std::string piece(int number) { return std::string(1000, 'x') + std::to_string(number); }

  static std::string whole() {
    std::string text;
    for (int number = 0; number < kPieces; ++number) text += piece(number);
    return text;
  }

  static std::string read(const server::Response& response) {
    std::string text;
    for (std::string next; !(next = response.pieces()).empty();) text += next;
    return response.headers.contains("Content-Encoding")
               ? Gzip(Gzip::Direction::kUnpack).add(text, true)
               : text;
  }

  server::SharedAnswers answers;
  int renderings = 0;
  int fails_at = -1;
};

TEST_F(SharedAnswers, AreRenderedOnceForAllWhoWaitWithOrWithoutGzip) {
  std::vector<server::Response> responses;
  responses.reserve(20);
  for (int client = 0; client < 20; ++client) responses.push_back(ask("/a", client % 2 == 0));
  responses.pop_back();  // One hangs up.
  {
    std::vector<std::jthread> readers;
    readers.reserve(responses.size());
    for (const server::Response& response : responses)
      readers.emplace_back([&response] { EXPECT_EQ(read(response), whole()); });
  }
  EXPECT_EQ(renderings, 1);
}

TEST_F(SharedAnswers, AreNotSharedAcrossPathsNorKeptWhenTheyWereCheap) {
  const server::Response first = ask("/a", true);
  EXPECT_EQ(read(ask("/b", true)), whole());
  EXPECT_EQ(read(first), whole());
  EXPECT_EQ(read(ask("/a", false)), whole());
  EXPECT_EQ(renderings, 3);
}

TEST_F(SharedAnswers, ThatAreLongComeWholeToThoseWhoWaitAndAreNotKeptForOthers) {
  std::string noise(100'000, ' ');
  std::random_device random;
  for (char& byte : noise) byte = static_cast<char>(random());
  const auto ask_for_noise = [&] {
    return answers.stream({"GET", "/a", {}, {}, ""}, {}, [&] {
      ++renderings;
      return [&, done = 0]() mutable { return done++ == kPieces ? "" : noise; };
    });
  };
  const server::Response first = ask_for_noise();
  const server::Response second = ask_for_noise();
  EXPECT_EQ(read(first).size(), kPieces * noise.size());
  EXPECT_EQ(read(second).size(), kPieces * noise.size());
  EXPECT_EQ(renderings, 1);
  EXPECT_EQ(read(ask_for_noise()).size(), kPieces * noise.size());
  EXPECT_EQ(renderings, 2);
}

TEST_F(SharedAnswers, AreUnpackedInSmallPieces) {
  const auto response = answers.stream({"GET", "/a", {}, {}, ""}, {}, [] {
    return [done = 0]() mutable { return done == 10'000 ? "" : piece(done++); };
  });
  size_t bytes = 0;
  for (std::string next; !(next = response.pieces()).empty(); bytes += next.size())
    EXPECT_LT(next.size(), 1'000'000);
  EXPECT_EQ(bytes, 10'038'890);
}

TEST_F(SharedAnswers, ThatFailEndInAnErrorForEveryReaderAndNotForTheNext) {
  fails_at = 100;
  const server::Response first = ask("/a", true);
  const server::Response second = ask("/a", false);
  EXPECT_ANY_THROW(read(first));
  EXPECT_ANY_THROW(read(second));
  fails_at = -1;
  EXPECT_EQ(read(ask("/a", false)), whole());
}

}  // namespace
}  // namespace gpusonde::test
