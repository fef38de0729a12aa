// With a real Prometheus, promtool and Alertmanager.
#include <set>

#include "config/shard.hpp"
#include "support/served.hpp"
#include "support/simulation.hpp"

namespace gpusonde::test {
namespace {

class Prometheus : public ServeTest {
 protected:
  void expect_clean(const std::string& scrape) const {
    const Ended ended = Process({"/bin/sh", "-c", R"("$0" check metrics <"$1")",
                                 unpacked("promtool"), workspace.write("scrape", scrape)},
                                {})
                            .wait();
    EXPECT_EQ(ended.out + ended.err, "");
    EXPECT_EQ(ended.code, 0);
  }

  Words simulated(const Words& more) const {
    return Words{"-F",           workspace.path("sim/ssh_config"),
                 "--hosts-file", workspace.path("sim/hosts"),
                 "--interval",   "1"} +
           more;
  }

  const std::string card = R"({host="ws01",uuid=")" + uuid(1) + "\"}";
};

TEST_F(Prometheus, EveryCollectorOfASickLabPassesPromtool) {
  const Simulation lab(workspace);
  const Served served(workspace, simulated({}));
  ASSERT_TRUE(served.polls());
  const std::string scrape = served.get("/metrics").body;
  expect_clean(scrape);
  expect_clean(served.get("/probe?target=server1").body);
  for (const char* family : {"gpu_info{", "gpu_temperature_celsius{", "nvlink_", "watch_level{",
                             "collector_age_seconds{"})
    EXPECT_THAT(scrape, HasSubstr(std::string("\ngpusonde_") + family));
  const std::string plain = served.get("/metrics", {"-H", "Accept-Encoding: identity"}).body;
  expect_clean(plain);
  EXPECT_EQ(plain.substr(0, 100), scrape.substr(0, 100));
}

TEST_F(Prometheus, UnitsAreBaseUnitsAndBadBytesSpoilNothing) {
  put("bin/rows",
      row(1) + "0, " + uuid(0) + ", A\"} 1\\n\xff\xfe\x1b[2J, 1, 2, 3, 40, 50, Not Active, 0\n");
  put("bin/apps", uuid(1) + ", 4194000, 370, /x/\"}\\\xc3\n");
  const Served served(workspace, config());
  const std::string scrape = served.get("/probe?target=ws01").body;
  expect_clean(scrape);
  EXPECT_EQ(sample_in(scrape, "gpusonde_probe_success"), 1);
  EXPECT_EQ(sample_in(scrape, "gpusonde_gpu_utilization_ratio" + card), 0.37);
  EXPECT_EQ(sample_in(scrape, "gpusonde_gpu_memory_used_bytes" + card), 10240.0 * 1024 * 1024);
}

TEST_F(Prometheus, ALostCardIsZeroAndNoOldValueIsServed) {
  const Served served(workspace, config());
  ASSERT_TRUE(served.polls());
  EXPECT_EQ(served.metric("gpusonde_gpu_present" + card), 1);
  put("bin/rows", row(0));
  ASSERT_TRUE(eventually([&] { return served.metric("gpusonde_gpu_present" + card) == 0; }));
  EXPECT_EQ(served.metric("gpusonde_gpu_level" + card), 2);
  EXPECT_EQ(served.metric("gpusonde_gpu_temperature_celsius" + card), -1);

  put("bin/behaviour", "echo 'Failed to initialize NVML: Insufficient Permissions'; exit 4\n");
  ASSERT_TRUE(eventually([&] {
    return served.metric(R"(gpusonde_collector_success{host="ws01",collector="gpus"})") == 0;
  }));
  EXPECT_EQ(served.metric("gpusonde_gpu_temperature_celsius"), -1);
  EXPECT_EQ(served.metric("gpusonde_alert_level"), 2);
}

TEST_F(Prometheus, OnlyConfiguredTargetsAreProbed) {
  const Served served(workspace, config());
  ASSERT_TRUE(served.polls());
  EXPECT_EQ(served.get("/probe?target=ws02").status, 404);
  EXPECT_EQ(served.get("/probe").status, 400);
  EXPECT_EQ(sshd.count_in_log("Accepted publickey"), 1);
}

TEST_F(Prometheus, TheNamesOfOtherExportersHaveTheirUnits) {
  const Served served(workspace,
                      config("[server]\nmetric-names = ['dcgm-exporter', 'nvidia_gpu_exporter']"));
  ASSERT_TRUE(served.polls());
  EXPECT_EQ(served.metric("DCGM_FI_DEV_GPU_UTIL{"), 37);
  EXPECT_EQ(served.metric("DCGM_FI_DEV_FB_USED{"), 10240);
  EXPECT_EQ(served.metric("nvidia_smi_utilization_gpu_ratio{"), 0.37);
}

TEST_F(Prometheus, DiscoversAndScrapesTwoShards) {
  const Simulation fleet(workspace, {"--hosts", "20"});
  const Served first(workspace, simulated({"--shard", "1/2"}), "first");
  const Served second(workspace, simulated({"--shard", "2/2"}), "second");
  EXPECT_GT(first.api("hosts")["hosts"].size(), 0);
  EXPECT_GT(second.api("hosts")["hosts"].size(), 0);
  const std::string address = "127.0.0.1:" + free_port();
  const std::string file = workspace.write(
      "prometheus.yml", fmt::format("scrape_configs:\n- job_name: gpus\n  scrape_interval: 2s\n  "
                                    "http_sd_configs:\n  - url: {}\n  - url: {}\n",
                                    first.url("/sd"), second.url("/sd")));
  const Process prometheus(
      {unpacked("prometheus"), "--config.file=" + file,
       "--storage.tsdb.path=" + workspace.path("tsdb"), "--web.listen-address=" + address},
      {});
  const auto value_of = [&](const std::string& query) -> std::string {
    const Fetched answer =
        fetch("http://" + address + "/api/v1/query", {"--data-urlencode", "query=" + query});
    return answer.status == 200 ? answer.json().value("/data/result/0/value/1"_json_pointer, "")
                                : "";
  };
  ASSERT_TRUE(eventually([&] { return value_of("sum(gpusonde_host_up)") == "20"; }))
      << prometheus.output_so_far();
  EXPECT_EQ(value_of("count(gpusonde_gpu_temperature_celsius)"), "160");
  EXPECT_EQ(value_of("count(count by (uuid) (gpusonde_gpu_info))"), "160");
}

TEST(Shards, AreEvenAndOnlyTheNewOneTakesHosts) {
  std::array<int, 5> sizes{};
  for (int n = 0; n < 10000; ++n) {
    const std::string host = fmt::format("gpu{:05}", n);
    const unsigned shard = shard_of(host, 4);
    ++sizes.at(shard);
    ASSERT_THAT(shard, testing::AnyOf(4, shard_of(host, 3)));
  }
  for (size_t shard = 1; shard <= 4; ++shard) EXPECT_NEAR(sizes.at(shard), 2500, 200);
}

TEST_F(Prometheus, AlertmanagerTellsOnceOfAHotGpuThatTwoReplicasSeeAndThenOfItsEnd) {
  const Inbox inbox;
  const std::string address = "127.0.0.1:" + free_port();
  const std::string file =
      workspace.write("alertmanager.yml",
                      "route: {receiver: hook, group_wait: 1s, group_interval: 1s}\nreceivers:\n- "
                      "name: hook\n  webhook_configs:\n  - url: " +
                          inbox.url() + "\n");
  // Debian's build looks for its templates in /usr, so a copy of it is given a relative path.
  const std::string start =
      R"(sed 's|/usr/share/prometheus/|usr/share/prometheus//|g' "$0" >"$1" && )"
      R"(chmod +x "$1" && cd "${0%/usr/bin/*}" && exec "$@")";
  const Process alertmanager(
      {"/bin/sh", "-c", start, unpacked("prometheus-alertmanager"), workspace.path("alertmanager"),
       "--config.file=" + file, "--storage.path=" + workspace.path("am"),
       "--web.listen-address=" + address, "--cluster.listen-address="},
      {});
  ASSERT_TRUE(eventually([&] { return fetch("http://" + address + "/-/ready").status == 200; }))
      << alertmanager.output_so_far();
  const Words flags = config(webhook("http://" + address, "alertmanager"));
  const Served served(workspace, flags);
  const Served replica(workspace, flags, "replica");

  put("bin/rows", row(0) + row(1, 95));
  ASSERT_TRUE(served.comes_to({"ws01 hot critical"}) && replica.comes_to({"ws01 hot critical"}));
  ASSERT_TRUE(inbox.comes_to({"firing ws01 hot"}));
  const auto alert = nlohmann::json::parse(inbox.requests().at(0).body)["alerts"][0];
  EXPECT_EQ(alert["labels"]["alertname"], "GpusondeHot");
  EXPECT_EQ(alert["labels"]["severity"], "critical");
  EXPECT_EQ(alert["labels"]["subject"], uuid(1));
  EXPECT_THAT(alert["annotations"]["summary"].get<std::string>(), HasSubstr("95"));

  put("bin/rows", rows(2));
  ASSERT_TRUE(eventually([&] { return inbox.notices().back() == "resolved ws01 hot"; }));
  const Words notices = inbox.notices();
  EXPECT_EQ(std::count(notices.begin(), notices.end(), "firing ws01 hot"), 1);
}

}  // namespace
}  // namespace gpusonde::test
