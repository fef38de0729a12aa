#include <semaphore>

#include "server/http/answers.hpp"
#include "server/http/routes.hpp"
#include "server/store/history_schema.hpp"
#include "server/store/queries.hpp"

namespace gpusonde::server {
namespace {

constexpr size_t kMostRows = 100'000;
constexpr Seconds kLongestQuestion{20};
constexpr Seconds kDay{86400};

Response with_history(
    const Call& call, Seconds span,
    const std::function<Response(store::Database&, const store::Question&)>& answer) {
  if (call.backend.history_dir.empty())
    return error_answer(404, "This server keeps no history: server:history:enabled is false.");
  const store::Question question = store::Question::of(call.request.query, span);
  // Readers must leave the processor to the polling.
  static std::counting_semaphore<2> turns(2);
  if (!turns.try_acquire_for(kLongestQuestion))
    return error_answer(503, "The history is busy. Try again.");
  const std::unique_ptr<decltype(turns), void (*)(decltype(turns)*)> turn(
      &turns, [](auto* taken) { taken->release(); });

  store::Database history =
      store::open_history(call.backend.history_dir, store::Database::Access::kRead);
  history.limit_time(kLongestQuestion);
  return answer(history, question);
}

template <typename Ask>
Response answer_from_history(const Call& call, const char* name, Seconds span, Ask ask) {
  return with_history(call, span, [&](store::Database& history, const store::Question& question) {
    std::string text;
    Sheet sheet(call.wants_csv() ? Sheet::Format::kCsv : Sheet::Format::kJson, kMostRows,
                [&](std::string_view piece) { text += piece; });
    ask(history, question, sheet);
    sheet.end();
    return call.wants_csv() ? csv_answer(std::move(text), name) : json_answer(std::move(text));
  });
}

void name_range(Response& response, const std::pair<Time, Time>& range) {
  if (response.status == 200)
    response.headers["Gpusonde-Range"] = format_time(range.first) + "/" + format_time(range.second);
}

template <typename Ask>
Response answer_with_step(const Call& call, const char* name, Seconds span, Ask ask) {
  int64_t step = 0;
  std::pair<Time, Time> range;
  Response response = answer_from_history(
      call, name, span,
      [&](store::Database& history, const store::Question& question, Sheet& sheet) {
        range = {question.from, question.to};
        step = ask(history, question, sheet);
      });
  // Without a start, the range of a job is its own, which /api/v1/jobs gives.
  if (call.parameter("job").empty() || !call.parameter("from").empty()) name_range(response, range);
  if (step > 0) response.headers["Gpusonde-Step-Seconds"] = std::to_string(step);
  return response;
}

}  // namespace

Response get_history(const Call& call) {
  return answer_with_step(call, "history", Seconds(3600), store::ask_samples);
}

Response get_counts(const Call& call) {
  return answer_with_step(call, "counts", 7 * kDay, store::ask_counts);
}

Response get_events(const Call& call) {
  return answer_from_history(call, "events", 7 * kDay, store::ask_events);
}

Response get_jobs(const Call& call) {
  return answer_from_history(call, "jobs", 7 * kDay, store::ask_jobs);
}

Response get_offenders(const Call& call) {
  return answer_from_history(call, "offenders", 90 * kDay,
                             [&](store::Database& history, store::Question question, Sheet& sheet) {
                               if (call.parameter("by").empty()) question.by = "gpu";
                               store::ask_offenders(history, question, sheet);
                             });
}

Response get_report(const Call& call) {
  if (call.wants_csv()) throw UserError("A report is JSON. Leave out 'format'.");
  return with_history(call, kDay, [](store::Database& history, const store::Question& question) {
    return json_answer(json_text(store::ask_report(history, question)) + "\n");
  });
}

Response get_usage(const Call& call) {
  std::pair<Time, Time> range;
  Response response = answer_from_history(
      call, "usage", 7 * kDay,
      [&](store::Database& history, const store::Question& question, Sheet& sheet) {
        range = store::hours_of(question);
        store::ask_usage(history, question, sheet);
      });
  name_range(response, range);
  return response;
}

}  // namespace gpusonde::server
