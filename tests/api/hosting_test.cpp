// The C API inside a host that has its own sessions, vault and scheduler.
#include <gpusonde/probe.h>
#include <poll.h>

#include <atomic>
#include <future>
#include <thread>

#include "base/files.hpp"
#include "base/text.hpp"
#include "support/relay.hpp"
#include "support/simulation.hpp"
#include "support/ssh_server.hpp"

namespace gpusonde::test {
namespace {

using Json = nlohmann::json;
using ProbeHandle = std::unique_ptr<gpusonde_probe, void (*)(gpusonde_probe*)>;

const std::string kPrograms = BINARY_DIR "/bin/";

std::string taken(char* text) {
  const std::unique_ptr<char, void (*)(char*)> owner(text, gpusonde_free);
  return text == nullptr ? "" : text;
}

class Hosting : public testing::Test {
 protected:
  ~Hosting() override { gpusonde_context_close(context); }

  ProbeHandle open(Json settings, bool has_session = false) {
    settings["state-dir"] = workspace.path("state");
    gpusonde_probe_options options{};
    options.size = sizeof options;
    options.context = context;
    options.user = this;
    if (has_session) {
      options.run_command = [](void* self, gpusonde_command* command, const char* line, double) {
        static_cast<Hosting*>(self)->session(command, line);
      };
    }
    char* error = nullptr;
    ProbeHandle probe(gpusonde_probe_open_with(settings.dump().c_str(), &options, &error),
                      gpusonde_probe_close);
    if (!probe) throw std::runtime_error(taken(error));
    return probe;
  }
  ProbeHandle open_on_session(double timeout = 30) {
    return open({{"host", "gpu1"}, {"collectors", "gpus"}, {"timeout", timeout}}, true);
  }

  // The result, or else the error as a JSON string.
  static Json run(const ProbeHandle& probe) {
    char* error = nullptr;
    const std::string result = taken(gpusonde_probe_run(probe.get(), &error));
    return result.empty() ? Json(taken(error)) : Json::parse(result);
  }

  void answer(gpusonde_command* command, const std::string& line) const {
    const Ended ended = workspace.run({"sh", "-c", line});
    gpusonde_command_output(command, 0, ended.out.data(), ended.out.size());
    gpusonde_command_output(command, 1, ended.err.data(), ended.err.size());
    gpusonde_command_exit(command, ended.code);
  }

  void open_context() {
    const auto keep = [](void* self, gpusonde_log_level level, const char* host, const char* text) {
      static_cast<Hosting*>(self)->log +=
          fmt::format("{} {}: {}\n", static_cast<int>(level), host, text);
    };
    context = gpusonde_context_open(R"({"collectors": "gpus"})", keep, this, nullptr);
  }
  int start(const ProbeHandle& probe) {
    const auto keep = [](void* self, gpusonde_probe*, const char* result, const char* error) {
      static_cast<Hosting*>(self)->ends.push_back(result == nullptr ? Json(error)
                                                                    : Json::parse(result));
    };
    return gpusonde_probe_start(probe.get(), keep, this, nullptr);
  }
  // Nothing but the descriptor wakes it.
  void process_until(const std::function<bool()>& holds) const {
    pollfd ready{gpusonde_context_descriptor(context), POLLIN, 0};
    while (!holds()) {
      ASSERT_EQ(poll(&ready, 1, 60'000), 1);
      ASSERT_EQ(gpusonde_context_process(context, nullptr), 0);
    }
  }
  void await_ends(size_t count) const {
    process_until([&] { return ends.size() >= count; });
  }

  Workspace workspace;
  gpusonde_context* context = nullptr;
  std::function<void(gpusonde_command*, const std::string&)> session;
  std::vector<Json> ends;
  std::string log;
};

TEST_F(Hosting, TheExampleWithItsOwnSessionRaisesHotOnTheThirdRunWithTwoCommands) {
  const std::string forced = workspace.write(
      "forced", "#!/bin/sh\necho \"$SSH_ORIGINAL_COMMAND\" >>~/seen\nexec $SSH_ORIGINAL_COMMAND\n");
  const SshServer server(workspace, {.config = "ForceCommand " + forced});
  workspace.set_rows(row(0) + row(1, 85));
  const std::string config = workspace.write(
      "config",
      fmt::format(
          "User monitor\nPort {}\nIdentityFile {}\nIdentitiesOnly yes\nUserKnownHostsFile {}\n",
          server.port(), workspace.path("id"),
          workspace.write("known", server.known_hosts_name() + " " + server.public_key())));
  const Ended ended = workspace.run({kPrograms + "own_session", "127.0.0.1", "3", "0", config});
  const Words results = split(ended.out, "\n");
  ASSERT_EQ(results.size(), 3) << ended.out;
  EXPECT_EQ(Json::parse(results[0])["status"], "ok") << ended.out;
  EXPECT_EQ(Json::parse(results[1])["status"], "ok");
  EXPECT_EQ(Json::parse(results[2])["alerts"][0]["watch"], "hot");
  const std::string query =
      "nvidia-smi --query-gpu=" + kNewFields + " --format=csv,noheader,nounits\n";
  EXPECT_EQ(workspace.read("seen"), "nvidia-smi --help-query-gpu\n" + query + query + query);
  EXPECT_EQ(server.count_in_log("Accepted publickey"), 1);
  EXPECT_LT(
      lines_of(read_file(SOURCE_DIR "/examples/own_session/own_session.c", "it", 99999)).size(),
      150);
}

TEST_F(Hosting, ASessionGivesTheSameRecordsAndALostCardOutlastsARestartAndAnOutage) {
  session = [&](gpusonde_command* command, const std::string& line) { answer(command, line); };
  ProbeHandle probe = open_on_session();
  EXPECT_EQ(run(probe)["collectors"],
            workspace.check_local({"--format", "json"}).json()["collectors"]);

  const std::string state = taken(gpusonde_probe_export_state(probe.get(), nullptr));
  probe = open_on_session();
  ASSERT_EQ(gpusonde_probe_import_state(probe.get(), state.c_str(), nullptr), 0);
  workspace.set_rows(row(0));
  EXPECT_EQ(run(probe)["alerts"][0]["instance"], uuid(1));

  for (const auto& [why, reason] : {std::pair(GPUSONDE_COMMAND_UNREACHABLE, "disconnected"),
                                    std::pair(GPUSONDE_COMMAND_NO_LOGIN, "login-refused"),
                                    std::pair(GPUSONDE_COMMAND_NOT_ALLOWED, "request-refused")}) {
    session = [failure = why](gpusonde_command* command, const std::string&) {
      gpusonde_command_fail(command, failure, "no \x1b way");
    };
    Json result = run(probe);
    EXPECT_EQ(result["collectors"]["gpus"]["reason"], reason);
    EXPECT_THAT(result["collectors"]["gpus"].value("message", ""), HasSubstr("no \uFFFD way"));
    EXPECT_EQ(result["alerts"][0]["stale"], true);
  }
}

TEST_F(Hosting, ACommandThatTakesAllItsTimeIsAFaultButASilentSessionIsNot) {
  const ProbeHandle probe = open_on_session(1);
  session = [](gpusonde_command* command, const std::string&) {
    std::this_thread::sleep_for(Seconds(1));
    gpusonde_command_fail(command, GPUSONDE_COMMAND_TIMED_OUT, nullptr);
  };
  EXPECT_EQ(run(probe)["collectors"]["gpus"]["reason"], "hung");
  EXPECT_EQ(run(probe)["status"], "critical");

  std::vector<gpusonde_command*> unanswered;
  session = [&](gpusonde_command* command, const std::string&) { unanswered.push_back(command); };
  ProbeHandle other = open_on_session(0.2);
  run(other);
  EXPECT_EQ(run(other)["collectors"]["gpus"]["outcome"], "unreachable");
  other.reset();
  for (gpusonde_command* command : unanswered) {
    EXPECT_EQ(gpusonde_command_output(command, 0, "late", 4), 0);
    gpusonde_command_exit(command, 0);
  }
}

TEST_F(Hosting, AFloodIsCutShort) {
  session = [](gpusonde_command* command, const std::string&) {
    const std::string piece(65536, 'x');
    while (gpusonde_command_output(command, 0, piece.data(), piece.size()) != 0) {
    }
    gpusonde_command_fail(command, GPUSONDE_COMMAND_UNREACHABLE, nullptr);
  };
  EXPECT_EQ(run(open_on_session())["collectors"]["gpus"]["reason"], "too-much-output");
}

TEST_F(Hosting, ARunIsCancelledFromAnotherThreadAndCountsForNothing) {
  const SshServer server(workspace);
  for (const bool is_plain : {false, true}) {
    Json settings = Json::parse(server.settings_json());
    settings["protocol:ssh:plain-commands"] = is_plain;
    settings["timeout"] = 600;
    const ProbeHandle probe = open(settings);
    workspace.on_query(":");
    workspace.set_rows(row(0, 85));
    EXPECT_EQ(gpusonde_probe_cancel(probe.get()), 0);
    EXPECT_EQ(run(probe)["pending"][0]["run"], 1);

    workspace.write("bin/waiting", "");
    workspace.on_query("echo 1 >$here/waiting; while [ -s $here/waiting ]; do sleep 0.1; done");
    auto running = std::async(std::launch::async, [&] { return run(probe); });
    ASSERT_TRUE(eventually([&] { return !workspace.read("bin/waiting").empty(); }));
    EXPECT_EQ(gpusonde_probe_cancel(probe.get()), 1);
    EXPECT_EQ(running.get(), "The run was cancelled.");

    workspace.on_query(":");
    EXPECT_EQ(run(probe)["pending"][0]["run"], 2);
  }
}

TEST_F(Hosting, ACallbackThatBlocksLearnsOfACancel) {
  const ProbeHandle probe = open_on_session();
  session = [&](gpusonde_command* command, const std::string&) {
    std::thread([&] { gpusonde_probe_cancel(probe.get()); }).join();
    EXPECT_EQ(gpusonde_command_output(command, 0, nullptr, 0), 0);
    gpusonde_command_fail(command, GPUSONDE_COMMAND_UNREACHABLE, nullptr);
  };
  EXPECT_EQ(run(probe), "The run was cancelled.");
}

TEST_F(Hosting, ProbesShareAThreadAndASilentHostHoldsUpNone) {
  const Simulation simulation(
      workspace, {"--hosts", "20", "--fault", "sim00001=silent", "--fault", "sim00002=lost"});
  open_context();
  std::vector<ProbeHandle> probes;
  for (const std::string& host : split(workspace.read("sim/hosts"), "\n")) {
    probes.push_back(open({{"host", host},
                           {"timeout", probes.empty() ? 600 : 30},
                           {"protocol:ssh:config", workspace.path("sim/ssh_config")}}));
    ASSERT_EQ(start(probes.back()), 0);
  }
  EXPECT_EQ(start(probes.back()), -1);
  EXPECT_EQ(gpusonde_probe_forget(probes.back().get(), nullptr, nullptr), -1);
  await_ends(19);
  for (Json& end : ends) EXPECT_EQ(end["status"], end["host"] == "sim00002" ? "critical" : "ok");
  EXPECT_THAT(log, HasSubstr("2 sim00003: logged in as"));
  EXPECT_THAT(log, HasSubstr("1 sim00003: the status is ok"));

  gpusonde_probe_cancel(probes.front().get());
  await_ends(20);
  EXPECT_EQ(ends.back(), "The run was cancelled.");
  log.clear();
  start(probes.back());
  await_ends(21);
  EXPECT_THAT(log, Not(HasSubstr("logged in")));
}

TEST_F(Hosting, ADeadlineWakesTheHostAndQueuedLoginsCanBeClosed) {
  const SshServer server(workspace);
  const Relay frozen(server.port(), Relay::Mode::kFrozen);
  open_context();
  Json settings = Json::parse(server.settings_json());
  settings["protocol"]["ssh"]["port"] = frozen.port();
  settings["timeout"] = 0.5;
  std::vector<ProbeHandle> probes;
  while (probes.size() < 12)
    start(probes.emplace_back(open(settings)));  // Eight may log in at once.
  probes[10].reset();
  probes[0].reset();
  await_ends(10);
  for (Json& end : ends) EXPECT_EQ(end["collectors"]["gpus"]["reason"], "timeout");
  EXPECT_THAT(log, HasSubstr("0 127.0.0.1: the status is unknown: timeout"));

  // Then nothing wakes it for long.
  pollfd ready{gpusonde_context_descriptor(context), POLLIN, 0};
  int wakings = 0;
  while (poll(&ready, 1, 200) == 1 && ++wakings < 100) gpusonde_context_process(context, nullptr);
  EXPECT_LT(wakings, 100);
}

TEST_F(Hosting, ASessionMayAnswerLaterFromAnotherThread) {
  open_context();
  std::vector<std::future<void>> workers;
  session = [&](gpusonde_command* command, const std::string& line) {
    workers.push_back(
        std::async(std::launch::async, [this, command, line] { answer(command, line); }));
  };
  const std::array probes{open_on_session(), open_on_session()};
  for (const ProbeHandle& probe : probes) start(probe);
  await_ends(2);
  for (Json& end : ends) EXPECT_EQ(end["devices"].size(), 2);
}

TEST_F(Hosting, MisuseIsAnErrorThatSaysWhatToDo) {
  const ProbeHandle alone = open_on_session();
  EXPECT_EQ(start(alone), -1);
  open_context();
  const auto error_of = [&](const Json& settings) {
    try {
      open(settings, true);
      return std::string();
    } catch (const std::runtime_error& error) {
      return std::string(error.what());
    }
  };
  EXPECT_THAT(error_of({{"host", "a"}, {"plugins", "x.so"}}), HasSubstr("of its context"));
  EXPECT_THAT(error_of({{"protocol:local", true}}), HasSubstr("cannot be combined"));

  gpusonde_probe_options options{};
  options.size = sizeof options;
  options.private_key = "";
  char* error = nullptr;
  EXPECT_EQ(gpusonde_probe_open_with(R"({"host": "a"})", &options, &error), nullptr);
  EXPECT_THAT(taken(error), HasSubstr("is empty"));

  const ProbeHandle other = open_on_session();
  session = [&](gpusonde_command* command, const std::string& line) {
    EXPECT_THAT(run(other).dump(), HasSubstr("gpusonde_probe_start"));
    answer(command, line);
  };
  EXPECT_EQ(run(open_on_session())["status"], "ok");
}

class Vault : public testing::Test {
 protected:
  void SetUp() override {
    if (IS_SANITIZED) GTEST_SKIP() << "A sanitizer's memory is too large to copy.";
  }
  std::string run(const std::string& key, const std::string& passphrase,
                  const std::string& password) const {
    Json settings = Json::parse(server.settings_json());
    settings["protocol"]["ssh"].erase("identity");
    return workspace
        .run({"env", "-C", workspace.path(), kPrograms + "vault_host", settings.dump(),
              workspace.write("1", key), workspace.write("2", passphrase),
              workspace.write("3", password)})
        .out;
  }
  // The allocator overwrites the start of what is freed, so only the end is looked for.
  bool has(const std::string& memory, const std::string& secret) const {
    return workspace.read(memory).find(secret.substr(secret.size() - 12)) != std::string::npos;
  }

  Workspace workspace;
  SshServer server{workspace, {.config = "PasswordAuthentication yes"}};
};

TEST_F(Vault, AnEncryptedKeyLogsInAndItsPassphraseIsGoneAfterTheOpen) {
  const std::string passphrase = "a passphrase that is long enough to outlast a free";
  workspace.make_key("locked", {"-t", "ed25519"}, passphrase);
  workspace.write(".ssh/authorized_keys", workspace.read("locked.pub"));
  const std::string key = workspace.read("locked");
  EXPECT_THAT(run("  " + joined(split(key, "\n"), "\r\n  "), passphrase, ""),
              HasSubstr(R"("status":"ok")"));
  EXPECT_FALSE(has("opened", passphrase));
  EXPECT_TRUE(has("opened", server.fingerprint()));

  EXPECT_THAT(run(key, "", ""), HasSubstr("Give its passphrase"));
  EXPECT_THAT(run(key, "wrong", ""), HasSubstr("does not open"));
  EXPECT_THAT(run(workspace.read("locked.pub"), "", ""), HasSubstr("text of the key file"));
}

TEST_F(Vault, APlainKeyLeavesNoText) {
  for (const std::string type : {"ed25519", "ecdsa", "rsa"}) {
    workspace.make_key(type, {"-t", type});
    workspace.write(".ssh/authorized_keys", workspace.read(type + ".pub"));
    EXPECT_THAT(run(workspace.read(type), "", ""), HasSubstr(R"("status":"ok")"));
    const Words lines = split(workspace.read(type), "\n");
    EXPECT_FALSE(has("opened", lines.at(lines.size() - 3))) << type;
  }
}

TEST_F(Vault, APasswordLogsInAndIsGoneAfterTheClose) {
  EXPECT_THAT(run("", "", kPassword), HasSubstr(R"("status":"ok")"));
  EXPECT_TRUE(has("opened", kPassword));
  EXPECT_FALSE(has("closed", kPassword));
}

}  // namespace
}  // namespace gpusonde::test
