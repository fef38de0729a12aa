// The sums over days give the same answers as the hours that they come from.
#include "server/store/totals.hpp"

#include <random>

#include "server/store/history_schema.hpp"
#include "server/store/queries.hpp"
#include "server/store/retention.hpp"
#include "support/workspace.hpp"

namespace gpusonde::test {
namespace {

class Totals : public testing::Test {
 protected:
  using Hours = std::chrono::hours;
  static constexpr int kHours = 140 * 24;
  static constexpr Time kFirstHour = std::chrono::sys_days(std::chrono::year(2026) / 1 / 5);

  // Whole hours, so that the order of a sum changes nothing.
  void add_hour(int hour) {
    const int64_t time = store::seconds_of(kFirstHour + Hours(hour));
    const std::string host = fmt::format("n{}", dice() % 4);
    const std::string user = fmt::format("u{}", dice() % 3);
    const char* model = host == "n0" ? "A100" : "H100";
    const double seconds = 3600.0 * static_cast<double>(dice() % 8);
    const int64_t card = 1 + static_cast<int64_t>(dice() % 2);
    const auto load = dice() % 5 == 0 ? std::nullopt : std::optional<int64_t>(80 * (dice() % 12));
    for (store::Database* history : {&plain, &summed}) {
      history->run(
          "INSERT OR IGNORE INTO samples (step, span, card, time, n, utilization, joules) VALUES "
          "(3600, ?1 / 604800, ?2, ?1, 1, ?3, ?3 * 4500)",
          {time, card, load});
      history->run("INSERT OR IGNORE INTO capacity VALUES (?, ?, ?, 28800)", {time, host, model});
      history->run("INSERT OR IGNORE INTO usage VALUES (?, ?, ?, '7', ?4, ?4, ?4, ?5, ?4, 0)",
                   {time, host, user, seconds, model});
    }
  }

  int sum_all() {
    int days = 0;
    while (store::sum_next_day(summed, kFirstHour + Hours(kHours))) ++days;
    return days;
  }

  static std::string answer(store::Database& history, const store::Question& question) {
    std::string text;
    Sheet sheet(Sheet::Format::kCsv, SIZE_MAX, [&](std::string_view piece) { text += piece; });
    store::ask_usage(history, question, sheet);
    sheet.end();
    return text;
  }

  void expect_same_answers() {
    for (const char* by : {"user", "job", "host", "model", "day", "month", "total", "gpu"}) {
      for (unsigned filters = 0; filters < 4; ++filters) {
        store::Question question;
        question.by = by;
        question.from = kFirstHour + Hours(dice() % (kHours / 2)) - Hours(200);
        question.to = question.from + Hours(1 + dice() % kHours);
        question.user = filters % 2 == 0 || question.by == "gpu" ? "" : "u1";
        question.host = filters / 2 == 0 ? "" : "n[0-1]";
        EXPECT_EQ(answer(summed, question), answer(plain, question)) << by << " " << filters;
      }
    }
  }

  Workspace first;
  Workspace second;
  store::Database plain = store::open_history(first.path(), store::Database::Access::kCreate);
  store::Database summed = store::open_history(second.path(), store::Database::Access::kCreate);
  std::seed_seq seed{18};
  std::mt19937 dice{seed};
};

TEST_F(Totals, AnswerAsTheHoursDoAlsoAfterALateRunAndAfterPruning) {
  for (store::Database* history : {&plain, &summed}) {
    for (const char* host : {"n0", "n1"})
      history->run("INSERT INTO cards VALUES (NULL, ?1, ?1, '', '', 1)", {host});
  }
  for (int hour = 0; hour < kHours; ++hour) {
    if (hour / 24 != 33) add_hour(hour);
  }
  EXPECT_EQ(sum_all(), 138);
  expect_same_answers();

  add_hour(33 * 24 + 5);
  store::reopen_totals(summed, kFirstHour + Hours(33 * 24 + 5));
  expect_same_answers();
  EXPECT_GT(sum_all(), 30);
  expect_same_answers();

  for (store::Database* history : {&plain, &summed})
    store::prune_before(*history, kFirstHour + Hours(17 * 24 + 7));
  expect_same_answers();
}

TEST_F(Totals, OfVersion4AreLeftAsideAndMadeAnew) {
  const Workspace old;
  std::filesystem::copy(SOURCE_DIR "/fixtures/data-folder/version-4/history.db", old.path());
  store::Question question;
  question.from = kFirstHour;
  question.to = kFirstHour + Hours(2 * 365 * 24);
  const auto ask = [&](store::Database::Access access) {
    store::Database history = store::open_history(old.path(), access);
    while (access != store::Database::Access::kRead && store::sum_next_day(history, question.to)) {
    }
    return answer(history, question);
  };
  constexpr std::array<const char*, 4> kDone{};
  store::Database(old.path("history.db"), {0x67707548, kDone}, store::Database::Access::kWrite)
      .run("INSERT INTO marks VALUES ('summed', 1900000000)");
  const std::string before = ask(store::Database::Access::kRead);
  EXPECT_THAT(before, testing::HasSubstr("user1,"));
  EXPECT_EQ(ask(store::Database::Access::kWrite), before);
}

}  // namespace
}  // namespace gpusonde::test
