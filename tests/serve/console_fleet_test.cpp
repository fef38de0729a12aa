// The console on simulated fleets: searching, the order of things, and finding one's place again.
#include <filesystem>

#include "base/text.hpp"
#include "support/browser.hpp"
#include "support/simulation.hpp"

namespace gpusonde::test {
namespace {

using testing::Each;
using testing::SizeIs;

class ConsoleFleet : public testing::Test {
 protected:
  // Returns once every host has been run.
  const Served& serve(const Words& fleet, const Words& options = {}) {
    simulation.emplace(workspace, fleet);
    const Served& made = served.emplace(
        workspace, Words{"-F", workspace.path("sim/ssh_config"), "--hosts-file",
                         workspace.path("sim/hosts"), "--interval", "600", "--timeout", "25",
                         "--runs", "1", "--set", "watch:straggler:enabled=false"} +
                       options);
    EXPECT_TRUE(eventually([&] { return made.api("hosts")["complete"] == true; }));
    return made;
  }

  // The rows of the file that the button gives, without its head.
  Words download(const std::string& name) const {
    browser.command("Browser.setDownloadBehavior",
                    {{"behavior", "allow"}, {"downloadPath", workspace.path("downloads")}});
    browser.press("Download CSV");
    const std::string file = "downloads/gpusonde-" + name + ".csv";
    EXPECT_TRUE(eventually([&] { return !workspace.read(file).empty(); }));
    Words lines = split(workspace.read(file), "\n");
    std::filesystem::remove(workspace.path(file));
    if (!lines.empty()) lines.erase(lines.begin());
    return lines;
  }

  bool search_finds(const std::string& words, const Words& hosts, const std::string& tally) const {
    browser.fill("#search", words);
    return browser.lists(".host header a", hosts) && browser.lists(".tally", {tally});
  }

  Workspace workspace;
  std::optional<Simulation> simulation;
  std::optional<Served> served;
  const Browser browser{workspace};
};

TEST_F(ConsoleFleet, TheSearchFindsWhatIsMeantAndTheCsvHasJustThat) {
  const Served& server = serve(
      {"--hosts", "12", "--mixed", "--fault", "sim00003=hot", "--fault", "sim00010=driver-down"});
  const nlohmann::json card = server.api("gpus?host=sim00002").at(3);
  const std::string id = card["uuid"];
  browser.open(server.url());
  ASSERT_TRUE(browser.shows("spark1"));
  // sim00011 and sim00012 are held by user11 and user12.
  EXPECT_TRUE(search_finds("user1", {"sim00001"}, "Found 8 cards in 1 host"));
  EXPECT_THAT(download("gpus"), testing::AllOf(SizeIs(8), Each(StartsWith("sim00001,"))));
  EXPECT_TRUE(search_finds("1001", {"sim00006", "sim00007", "sim00008"},
                           "Found 24 cards in 3 hosts Open job 1001"));
  EXPECT_TRUE(search_finds("a10", {"mig1"}, "Found 4 cards in 1 host"));
  EXPECT_TRUE(search_finds(id.substr(9, 4), {}, "No host or card matches."));
  EXPECT_TRUE(search_finds(id.substr(0, 12), {"sim00002"}, "Found 1 card in 1 host"));
  EXPECT_TRUE(search_finds("sick", {"sim00003"}, "Found 1 card in 1 host"));
  EXPECT_TRUE(search_finds(card["serial"], {"sim00002"}, "Found 1 card in 1 host"));
  EXPECT_THAT(download("gpus"), testing::ElementsAre(HasSubstr(id)));
  EXPECT_TRUE(search_finds("failed", {"sim00010"}, "Found 0 cards in 1 host"));
  EXPECT_THAT(download("gpus"), testing::ElementsAre(StartsWith("sim00010,")));
  // As nvidia-smi writes it.
  EXPECT_TRUE(search_finds("user4 0000" + upper_case(card["address"].get<std::string>()),
                           {"sim00004"}, "Found 1 card in 1 host"));

  for (const std::string& name : Words{id.substr(0, 12), id.substr(4, 8), card["serial"]}) {
    browser.open(server.url("/#/gpu/" + name));
    EXPECT_TRUE(browser.lists("#page h1", {"sim00002 / GPU 3"})) << name;
  }
  EXPECT_EQ(browser.errors(), nlohmann::json::array());
}

TEST_F(ConsoleFleet, AlertsAreSearchedAndAllEventsAreInPagesWithAlertsFirst) {
  const Served& server =
      serve({"--hosts", "14", "--fault", "sim00001=lost", "--fault", "sim00002=hot"});
  server.change("POST", "silences", {{"host", "sim00009"}, {"duration", "1h"}});
  ASSERT_TRUE(eventually([&] {
    return server.api("events?kind=inventory").size() == 111 &&
           !server.api("events?kind=change").empty();
  }));
  ASSERT_THAT(server.get("/api/v1/alerts").body, HasSubstr(R"("folded":true)"));
  for (const nlohmann::json& alert : server.api("alerts"))
    EXPECT_EQ(alert.contains("caused_by"), alert["folded"]) << alert;
  const size_t events = server.api("events").size();
  const size_t alarms = events - 112;
  browser.open(server.url("/#/alerts"));
  ASSERT_TRUE(browser.shows(fmt::format("1 to 50 of {} events", events)));
  const std::string names =
      "[...document.querySelectorAll('.events [data-head=Event]')].map((one) => one.textContent)";
  EXPECT_EQ(browser.evaluate(names + ".indexOf('silence-added')"), alarms);
  EXPECT_EQ(browser.evaluate(names + ".indexOf('card added')"), alarms + 1);
  for (const std::string& part : Words{"51 to 100", fmt::format("101 to {}", events)}) {
    browser.click(browser.place_in(".pager a:last-child"));
    ASSERT_TRUE(browser.shows(part));
  }
  EXPECT_EQ(browser.evaluate(names + ".length"), events - 100);

  browser.fill("#search", "zzzz");
  EXPECT_TRUE(browser.lists(".alerts > *", {"No alert matches."}));
  EXPECT_TRUE(browser.shows("No event matches.") && browser.shows("No silence matches."));
  EXPECT_THAT(download("alerts"), SizeIs(0));
  // A folded alert is found as a part of the one that stands for it.
  browser.fill("#search", "bus-count");
  EXPECT_TRUE(browser.lists(".alert a b", {"sim00001"}) && browser.shows("With it:"));
  browser.fill("#search", "user2");
  EXPECT_TRUE(browser.lists(".alert a b", {"sim00002"}) && browser.shows("Found 1 alert"));
  EXPECT_THAT(download("alerts"), testing::ElementsAre(HasSubstr(",sim00002,hot,")));
}

TEST_F(ConsoleFleet, AHostThatIsDownComesFirstAndTheWallFits) {
  const Served& server =
      serve({"--hosts", "70", "--fault", "sim00069=hangs-up", "--fault", "sim00068=hot"},
            {"--collector", "gpus"});
  browser.resize(1920, 1080);
  browser.open(server.url());
  ASSERT_TRUE(browser.shows("sim00070"));
  EXPECT_EQ(browser.evaluate("[...document.querySelectorAll('.host header a')].slice(0, 3).map("
                             "(one) => one.textContent).join()"),
            "sim00069,sim00068,sim00001");
  for (const std::string selector : {".host", ".count.unreachable"}) {
    EXPECT_EQ(browser.evaluate("getComputedStyle(document.querySelector('" + selector +
                               "')).backgroundColor"),
              "rgb(207, 36, 54)");
  }

  const std::string in_sight =
      R"([...document.querySelectorAll('.host:has(header)')].filter((one) => {
    const { bottom, right, height } = one.getBoundingClientRect();
    return bottom <= innerHeight && right <= innerWidth && height > 8;
  }).length)";
  browser.resize(800, 600);
  EXPECT_LT(browser.evaluate(in_sight), 70);
  browser.click(browser.place_in("a[href*='wall=1']"));
  EXPECT_TRUE(browser.comes_to(in_sight, 70));
  EXPECT_EQ(browser.evaluate("document.documentElement.scrollHeight"), 600);
  browser.click(browser.place_in("#leave-wall"));
  ASSERT_TRUE(browser.shows("Download CSV"));

  // Back and a reload return to the same place.
  browser.shrink_to_phone();
  const std::string link = ".host a[href$='sim00050']";
  const std::string height = "document.querySelector(`" + link + "`)?.getBoundingClientRect().top";
  const nlohmann::json place = browser.place_in(link);
  const nlohmann::json before = browser.evaluate(height);
  ASSERT_GT(browser.evaluate("scrollY"), 700);
  browser.click(place);
  ASSERT_TRUE(browser.lists("#page h1", {"sim00050"}));
  EXPECT_EQ(browser.evaluate("scrollY"), 0);
  for (const char* way : {"/back", "/refresh"}) {
    browser.post(way, nlohmann::json::object());
    EXPECT_TRUE(browser.comes_to(height, before)) << way;
  }
}

TEST_F(ConsoleFleet, NoSickCellIsCutAndAPhoneShowsEveryCellOfATable) {
  const Served& server = serve({});
  ASSERT_TRUE(eventually([&] { return !server.api("events?kind=alert").empty(); }));
  browser.resize(1920, 1080);
  browser.open(server.url());
  ASSERT_TRUE(browser.shows("nvlink-down"));
  EXPECT_TRUE(browser.comes_to(R"([...document.querySelectorAll('.gpu.sick span')].filter(
    (one) => one.scrollWidth > one.clientWidth).length)",
                               0));
  // Two cards leave no half of their tile empty.
  EXPECT_TRUE(browser.comes_to(R"([...document.querySelectorAll('.gpus')].filter((one) =>
    one.getBoundingClientRect().right - one.lastChild.getBoundingClientRect().right > 1).length)",
                               0));

  browser.shrink_to_phone();
  for (const char* page : {"alerts", "host/server1"}) {
    browser.open(server.url("/#/") + page);
    ASSERT_TRUE(browser.shows(page[0] == 'a' ? "The last 24 hours" : "The last 7 days"));
    ASSERT_TRUE(browser.finds(".events td.prose"));
    EXPECT_EQ(browser.evaluate(R"([...document.querySelectorAll('td')].filter(
      (one) => one.getBoundingClientRect().right > innerWidth).length)"),
              0)
        << page;
  }
}

}  // namespace
}  // namespace gpusonde::test
