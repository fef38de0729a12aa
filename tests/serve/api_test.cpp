// The JSON API, its guards, and the commands that read from it.
#include <netinet/in.h>
#include <sys/socket.h>

#include <fstream>

#include <csignal>

#include "support/served.hpp"
#include "support/simulation.hpp"
#include "support/terminal.hpp"

namespace gpusonde::test {
namespace {

using Api = ServeTest;

TEST_F(Api, EveryPathOfTheOpenApiFileAnswers) {
  const Served served(workspace, config());
  ASSERT_TRUE(served.polls());
  ASSERT_TRUE(eventually([&] { return !served.api("events").empty(); }));
  const auto paths = served.api("openapi.json")["paths"];
  EXPECT_GE(paths.size(), 15);
  for (const auto& [pattern, methods] : paths.items()) {
    std::string path = pattern == "/probe" ? "/probe?target=ws01" : pattern;
    if (pattern == "/api/v1/report") path += "?gpu=" + uuid(0);
    if (const size_t open = path.find('{'); open != std::string::npos)
      path.replace(open, path.find('}') + 1 - open,
                   path.starts_with("/api/v1/gpus") ? uuid(0) : "ws01");
    if (methods.contains("get")) {
      const int found = path.starts_with("/api/v1/reservations/") ? 404 : 200;
      EXPECT_EQ(served.get(path).status,
                methods["get"].value("security", nlohmann::json()).empty() ? found : 401)
          << path;
    }
    if (methods.contains("post")) {
      EXPECT_EQ(served.get(path, {"-X", "POST"}).status, 401) << path;
    }
    if (methods.contains("delete")) {
      EXPECT_EQ(served.get(path, {"-X", "DELETE"}).status, 401) << path;
    }
  }
}

TEST_F(Api, AWrongQuestionIsToldWhatIsWrong) {
  const Served served(workspace, config());
  EXPECT_THAT(served.get("/api/v1/gpus?sate=free").body, HasSubstr("There are: host, state"));
  for (const char* path : {"gpus?state=nice", "history?from=soon", "history?from=1h&to=2h",
                           "usage?by=1;--", "alerts?format=xml"})
    EXPECT_EQ(served.get(std::string("/api/v1/") + path).status, 400) << path;
  for (const std::string path :
       {"hosts/ws02", "gpus?host=ws02", "alerts?host=ws02", "inventory?host=ws02"})
    EXPECT_EQ(served.get("/api/v1/" + path).status, 404) << path;
  EXPECT_EQ(served.get("/../id", {"--path-as-is"}).status, 404);
}

TEST_F(Api, OtherSitesAndNamesAreRefused) {
  const Served served(workspace, config("[server]\nnames = ['monitor.test']"));
  const auto status = [&](const std::string& header) {
    return served.get("/api/v1/hosts", {"-H", header}).status;
  };
  EXPECT_EQ(status("Host: other.test"), 421);
  EXPECT_EQ(status("Host: monitor.test:9840"), 200);
  EXPECT_EQ(status("Origin: http://other.test"), 403);
  EXPECT_EQ(status("Sec-Fetch-Site: cross-site"), 403);
  EXPECT_EQ(status("Origin: " + served.url()), 200);
}

TEST_F(Api, AReadersTokenReadsAndChangesNothing) {
  const std::string token = "a-token-of-some-length";
  workspace.write("token", token + "\n");
  const Served served(workspace, config("[server]\ntoken-file = '~/token'"));
  for (const char* path : {"/metrics", "/sd", "/probe?target=ws01", "/api/v1/hosts"}) {
    EXPECT_EQ(served.get(path).status, 401) << path;
    EXPECT_EQ(served.get(path, {"--oauth2-bearer", token + "x"}).status, 401) << path;
    EXPECT_EQ(served.get(path, {"--oauth2-bearer", token}).status, 200) << path;
  }
  EXPECT_EQ(served
                .get("/api/v1/hosts/ws01/forget",
                     with_json(nlohmann::json::object()) + Words{"--oauth2-bearer", token})
                .status,
            401);
  EXPECT_THAT(workspace.gpusonde({"status", "--server", served.url()}).err, HasSubstr("token"));
  EXPECT_EQ(
      workspace
          .gpusonde({"status", "--server", served.url(), "--token-file", workspace.path("token")})
          .code,
      0);
}

TEST_F(Api, TlsIsASetting) {
  ASSERT_EQ(workspace
                .run({"/usr/bin/openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                      "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=test", "-addext",
                      "subjectAltName=IP:127.0.0.1", "-keyout", workspace.path("key"), "-out",
                      workspace.path("cert")})
                .code,
            0);
  const Served served(workspace, config("[server.tls]\ncertificate = '~/cert'\nkey = '~/key'"));
  const std::string url = "https://" + served.address();
  EXPECT_EQ(
      fetch(url + "/sd", {"--cacert", workspace.path("cert")}).json()[0]["labels"]["__scheme__"],
      "https");
  EXPECT_EQ(served.get("/sd").status, 0);
  EXPECT_THAT(workspace.gpusonde({"status", "--server", url}).err, HasSubstr("certificate"));
}

TEST_F(Api, RequestsAreBoundedInSizeAndTime) {
  const Served served(workspace, config());
  EXPECT_EQ(served.change("POST", "silences", {{"comment", std::string(20000, 'x')}}).status, 413);
  EXPECT_NE(served.get("/healthz", {"-H", "Long: " + std::string(40000, 'x')}).status, 200);

  const Descriptor slow(socket(AF_INET, SOCK_STREAM, 0));
  const auto port = static_cast<uint16_t>(std::stoi(served.address().substr(10)));
  const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
  ASSERT_EQ(connect(slow.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
  ASSERT_EQ(send(slow.get(), "GET /", 5, 0), 5);
  EXPECT_TRUE(served.polls());
  EXPECT_TRUE(served.logs("Dropped 1 slow HTTP connection from 127.0.0.1"));
}

TEST_F(Api, StudentsGetWhatALoginWouldShow) {
  const Simulation lab(workspace, {"--hosts", "3", "--fault", "sim00002=hot"});
  const Served served(
      workspace, {"-F", workspace.path("sim/ssh_config"), "sim[00001-00003]", "--interval", "0.5"});
  ASSERT_TRUE(served.polls(5));
  const Workspace student;
  const auto last_line = [](const Ended& ended) {
    return ended.out.substr(ended.out.rfind('\n', ended.out.size() - 2));
  };
  const Ended status = student.gpusonde({"status", "--server", served.url()});
  EXPECT_THAT(status.out, HasSubstr("3 hosts, 24 GPUs"));
  EXPECT_EQ(status.code, lab.run("status").code);
  EXPECT_EQ(student.gpusonde({"free", "--server", served.url()}).out, lab.run("free").out);
  EXPECT_THAT(last_line(student.gpusonde({"who", "--server", served.url()})), HasSubstr("user"));
  const Words of_one{"--user-name", lab.run("who", {"--format", "json"}).json().at(0)["user"]};
  EXPECT_EQ(last_line(student.gpusonde(Words{"status", "--server", served.url()} + of_one)),
            last_line(lab.run("status", of_one)));
  EXPECT_THAT(student.gpusonde({"status", "sim00001", "--server", served.url()}).out,
              HasSubstr("1 host, 8 GPUs"));
  EXPECT_EQ(student.gpusonde({"status", "--server", "127.0.0.1:" + free_port()}).code, 3);
}

TEST_F(Api, StudentsGetTheInventoryAndTheHistoryToo) {
  const Simulation lab(workspace, {"--hosts", "2", "--fault", "sim00002=hot"});
  const Served served(workspace, {"-F", workspace.path("sim/ssh_config"), "sim[00001-00002]",
                                  "--interval", "0.5", "--set", "watch:straggler:enabled=false"});
  ASSERT_TRUE(served.comes_to({"sim00002 hot warning"}));
  const Workspace student;
  const Words server{"--server", served.url()};
  for (const char* format : {"table", "csv"})
    EXPECT_EQ(student.gpusonde(Words{"inventory", "--format", format} + server).out,
              lab.run("inventory", {"--format", format}).out);
  for (const Words& question :
       {Words{"history", "--gpu", served.api("gpus")[0]["uuid"]}, Words{"history", "--events"},
        Words{"usage", "--user-name", "user1", "--by", "job"}}) {
    for (const char* format : {"table", "csv", "json"}) {
      const Words words = question + Words{"--format", format};
      EXPECT_TRUE(eventually([&] {
        const std::string asked = student.gpusonde(words + server).out;
        return asked.size() > 60 &&
               asked == workspace.gpusonde(words + Words{"--data-dir", workspace.path("data")}).out;
      })) << question[0]
          << " " << format;
    }
  }
  EXPECT_THAT(student.gpusonde(Words{"history", "--prune-before", "1d"} + server).err,
              HasSubstr("not with --server"));
}

TEST_F(Api, TopFollowsTheServerAndSaysWhenItHasGone) {
  Served served(workspace, config());
  ASSERT_TRUE(served.polls());
  const Workspace student;
  Terminal top({kProgram, "top", "--server", served.url(), "--interval", "0.2"},
               student.environment);
  EXPECT_TRUE(top.shows("ws01"));
  put("bin/rows", row(0) + row(1, 85));
  EXPECT_TRUE(top.shows("hot"));
  EXPECT_EQ(sshd.count_in_log("Accepted publickey"), 1);
  served.process.signal(SIGKILL);
  EXPECT_TRUE(top.shows("Trying"));
  top.type("q");
  EXPECT_EQ(top.wait(), 0);
  EXPECT_TRUE(top.is_as_it_was());
}

}  // namespace
}  // namespace gpusonde::test
