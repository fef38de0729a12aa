#include "support/served.hpp"

#include <cstdint>
#include <filesystem>

#include "base/text.hpp"
#include "server/notify/http_client.hpp"

namespace gpusonde::test {

Fetched fetch(const std::string& url, const Words& options) {
  if (options.empty()) {
    // Tests ask again and again while they wait, and starting curl costs more than the answer.
    notify::HttpAnswer answer = notify::send(
        {.url = url, .token = "", .json = {}, .timeout = Seconds(60), .most_bytes = SIZE_MAX});
    return {static_cast<int>(answer.status), std::move(answer.body)};
  }
  const Ended ended = Process(Words{"/usr/bin/curl", "-q", "-sg", "--noproxy", "*", "-m", "60",
                                    "-w", "%{http_code}", url} +
                                  options,
                              {})
                          .wait();
  const size_t end = ended.out.size() - 3;
  return {std::stoi(ended.out.substr(end)), ended.out.substr(0, end)};
}

Words with_json(const nlohmann::json& body) {
  return {"-H", "Content-Type: application/json", "--data-raw", body.dump()};
}

std::optional<double> sample_in(const std::string& scrape, const std::string& start) {
  for (const std::string_view line : lines_of(scrape)) {
    if (line.starts_with(start)) return parse_number(line.substr(line.rfind(' ') + 1));
  }
  return std::nullopt;
}

Served::Served(const Workspace& workspace, const Words& arguments, std::string name)
    : process(Words{kProgram, "serve", "--listen", "127.0.0.1:" + free_port(), "--data-dir",
                    workspace.path(name)} +
                  arguments,
              workspace.environment),
      workspace_(workspace),
      name_(std::move(name)) {
  const std::string words = "is serving at ";
  std::string log;
  eventually([&] {
    log = process.output_so_far() + workspace.read("log");
    return process.has_ended() || log.find(words) != std::string::npos;
  });
  if (log.find(words) == std::string::npos)
    throw std::runtime_error("It did not start: " + process.output_so_far());
  const size_t start = log.find("//", log.find(words)) + 2;
  address_ = log.substr(start, log.find_first_of("\"\n", start) - start);
}

Fetched Served::get(const std::string& path, const Words& options) const {
  return fetch(url(path), options);
}

std::string Served::admin_token() const {
  return std::string(trimmed(workspace_.read(name_ + "/admin-token")));
}

Fetched Served::change(const std::string& method, const std::string& path,
                       const nlohmann::json& body) const {
  return get("/api/v1/" + path,
             with_json(body) + Words{"-X", method, "--oauth2-bearer", admin_token()});
}

Words Served::alerts() const {
  Words all;
  for (const auto& alert : api("alerts"))
    all.push_back(joined({alert["host"], alert["watch"], alert["level"]}, " "));
  return all;
}

double Served::metric(const std::string& start) const {
  return sample_in(get("/metrics").body, start).value_or(-1);
}

bool Served::logs(const std::string& words) const {
  return eventually([&] { return process.output_so_far().find(words) != std::string::npos; });
}

bool Served::comes_to(const Words& expected_alerts) const {
  if (eventually([&] { return alerts() == expected_alerts; })) return true;
  ADD_FAILURE() << get("/api/v1/alerts").body << process.output_so_far();
  return false;
}

bool Served::polls(double more_runs) const {
  const double goal = metric("gpusonde_host_runs_total") + more_runs;
  return eventually([&] { return metric("gpusonde_host_runs_total") >= goal; });
}

Inbox::Inbox(const std::string& port)
    : http_({"127.0.0.1", static_cast<uint16_t>(std::stoi(port)), "", ""},
            [this](const server::Request& request) {
              const std::lock_guard lock(mutex_);
              requests_.push_back(request);
              return server::Response{200, "text/plain", "ok"};
            }) {}

std::vector<server::Request> Inbox::requests() const {
  const std::lock_guard lock(mutex_);
  return requests_;
}

Words Inbox::notices() const {
  Words all;
  for (const server::Request& request : requests()) {
    const auto body = nlohmann::json::parse(request.body);
    for (const auto& alert : body.at("alerts")) {
      const auto& names = alert.contains("watch") ? alert : alert["labels"];
      all.push_back(joined({alert["status"], names["host"], names["watch"]}, " "));
    }
  }
  return all;
}

bool Inbox::comes_to(const Words& expected_notices) const {
  if (eventually([&] { return notices() == expected_notices; })) return true;
  ADD_FAILURE() << "It was told: " << joined(notices(), ", ");
  return false;
}

ServeTest::ServeTest() {
  workspace.write(
      ".ssh/config",
      "Host *\nHostName 127.0.0.1\nHostKeyAlias any\nUser monitor\nIdentityFile ~/id\nPort " +
          sshd.port() + "\n");
  workspace.write(".ssh/known_hosts", "any " + sshd.public_key() + "\n");
}

Words ServeTest::config(const std::string& tables, const std::string& hosts) const {
  put("serve.toml",
      fmt::format("version = 1\ninterval = 0.2\ntimeout = 20\ncollectors = ['gpus', 'processes']\n"
                  "collector.gpus.boot-grace = 0\n{}\n[[probe]]\nhosts = ['{}']\n",
                  tables, hosts));
  return {"--config", workspace.path("serve.toml")};
}

void ServeTest::put(const std::string& name, const std::string& content) const {
  std::filesystem::rename(workspace.write(name + ".new", content), workspace.path(name));
}

std::string ServeTest::webhook(const std::string& url, const std::string& kind) {
  return fmt::format("[[receiver]]\nkind = '{}'\nurl = '{}'\ngroup-wait = 0\n", kind, url);
}

}  // namespace gpusonde::test
