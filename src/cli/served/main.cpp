#include "base/clock_time.hpp"
#include "base/limits.hpp"
#include "cli/program.hpp"
#include "cli/served/commands.hpp"
#include "cli/server_flags.hpp"
#include "output/formats/json_value.hpp"
#include "server/notify/http_client.hpp"
#include "server/notify/url.hpp"

namespace gpusonde::cli {
namespace {

std::string ask_over_http(const ServerQuestion& question) {
  if (!notify::is_http_url(question.url)) throw UserError(kNeedsServerUrl);
  notify::HttpAnswer answer =
      notify::send({question.url, question.token, question.json, question.timeout,
                    1024 * limits::kMebibyte, nullptr, question.method});
  if (answer.is_success()) return std::move(answer.body);
  const Json body = Json::parse(answer.body.substr(0, 2000), nullptr, false);
  const bool has_words = body.is_object() && body.contains("error") && body["error"].is_string();
  std::string why =
      has_words ? with_local_times(body["error"].get<std::string>()) : answer.words() + ".";
  if (has_words && (answer.status != 401 && answer.status < 420))
    throw ServerError(why, answer.status);
  if (answer.status == 401) {
    why = has_words ? why.substr(0, why.find_first_of(",.")) : "It needs a token";
    why += ": run 'gpusonde login', use --token-file, or set GPUSONDE_TOKEN.";
  }
  if (answer.status == 0) why += " Check the URL, and that 'gpusonde serve' runs there.";
  throw ServerError("Asking " + notify::origin_of(question.url) + " failed. " + why, answer.status);
}

}  // namespace
}  // namespace gpusonde::cli

int main(int argc, char** argv) {
  using namespace gpusonde::cli;
  set_server_client(ask_over_http);
  return run_program(argc, argv,
                     {{"serve", make_serve},
                      {"demo", make_served_demo},
                      {"node", make_node},
                      {"silence", make_silence},
                      {"login", make_login},
                      {"logout", make_logout},
                      {"user", make_user},
                      {"reserve", make_reserve},
                      {"run", make_run},
                      {"reservations", make_reservations},
                      {"extend", make_extend},
                      {"drop", make_drop},
                      {"config", make_config},
                      {"notify-test", make_notify_test},
                      {"history", make_history},
                      {"usage", make_usage},
                      {"report", make_report}});
}
