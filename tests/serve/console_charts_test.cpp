// The console's charts, in a real Chromium.
#include <filesystem>

#include "model/devices.hpp"
#include "server/store/history_recorder.hpp"
#include "server/store/history_schema.hpp"
#include "support/browser.hpp"
#include "support/scripted_host.hpp"

namespace gpusonde::test {
namespace {

class ConsoleCharts : public Console {
 protected:
  // Three hours ago, card 5 ran for five minutes and was at 95 °C in one of them.
  void record_a_lost_card() const {
    using std::chrono::minutes;
    std::filesystem::create_directory(workspace.path("data"));
    std::filesystem::permissions(workspace.path("data"), std::filesystem::perms::owner_all);
    store::Database database =
        store::open_history(workspace.path("data"), store::Database::Access::kCreate);
    store::HistoryRecorder recorder{database};
    ScriptedHost host{{"collectors=gpus"}};
    const Time start = std::chrono::floor<std::chrono::duration<int64_t, std::ratio<300>>>(
        wall_time() - std::chrono::hours(3));
    for (int minute = 0; minute < 5; ++minute) {
      Result result = host.run(row(5, minute == 2 ? 95 : 54));
      result.host = "ws01";
      result.time = start + minutes(minute);
      recorder.add(result, devices_of(result), Seconds(60), Seconds(120));
    }
  }

  static std::string chart(const std::string& title) {
    return ".chart:has([aria-label^='Chart of " + title + "'])";
  }
  static std::string readout(const std::string& title) {
    return "document.querySelector(`" + chart(title) + " .readout`)?.textContent";
  }
  // The fifths of a chart's width in which its first line has been drawn.
  static std::string inked_fifths(const std::string& title) {
    return R"(((canvas) => {
      if (!canvas?.width) return null;
      const { data, width } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
      const fifths = new Set();
      for (let at = 0; at < data.length; at += 4)
        if (data[at] < 100 && data[at + 2] > 200) fifths.add(Math.floor(5 * (at / 4 % width) / width));
      return [...fifths].sort().join();
    })(document.querySelector(`)" +
           chart(title) + " canvas`))";
  }
};

TEST_F(ConsoleCharts, ShowTheRangeThatWasAskedForWithItsPeaksOrSayWhyNot) {
  record_a_lost_card();
  const Served served(workspace, config());
  browser.resize(1920, 1080);
  browser.command("Emulation.setTimezoneOverride", {{"timezoneId", "America/Phoenix"}});
  const std::string page = served.url("/#/gpu/" + uuid(5).substr(0, 12));
  browser.open(page + "?from=6h");
  EXPECT_TRUE(browser.comes_to(inked_fifths("Utilization"), "2"));
  EXPECT_THAT(browser.evaluate(readout("Temperature")).get<std::string>(),
              testing::MatchesRegex("No data since .* MST.*ws01 95 °C"));
  EXPECT_TRUE(browser.shows("highest of each 5 min") && browser.shows("America/Phoenix"));
  browser.open(page + "?from=30d");
  EXPECT_TRUE(browser.comes_to(inked_fifths("Utilization"), "4"));
  EXPECT_THAT(browser.evaluate(readout("Temperature")).get<std::string>(), HasSubstr("95 °C"));
  EXPECT_EQ(browser.errors(), nlohmann::json::array());

  ASSERT_TRUE(eventually([&] { return !served.api("counts").empty(); }));
  for (const std::string& wrong : {page, served.url("/#/usage")}) {
    browser.open(wrong + "?from=yesterday");
    EXPECT_TRUE(browser.finds("#page .complaint") && browser.shows("2026-12-25T03:00:00Z"));
    EXPECT_EQ(browser.evaluate("document.body.classList.contains('is-stale')"), false);
    browser.click(browser.place_in(".choices a[href$='from=24h']"));
    EXPECT_TRUE(browser.finds(".chart:not([hidden]) canvas") && browser.lists(".complaint", {}));
  }
}

TEST_F(ConsoleCharts, ShareACursorGoOnUnderItAndLeaveASwipeToThePage) {
  put("bin/rows", unused_row(0));
  const Served served(workspace, config("watch.hot.warning = 70"));
  ASSERT_TRUE(eventually([&] { return !served.api("history").empty(); }));
  browser.resize(1920, 1080);
  browser.open(served.url("/#/host/ws01?from=15m"));
  EXPECT_TRUE(browser.lists(chart("Temperature") + " .limit", {"warning 70 °C", "critical 90 °C"}));
  EXPECT_TRUE(
      browser.lists(chart("Memory") + " .dygraph-axis-label-y", {"0", "10", "20", "30", "40"}));

  browser.mouse("mouseMoved", browser.place_in(chart("Memory") + " .plot"));
  EXPECT_TRUE(browser.comes_to("document.querySelectorAll('.cursor:not([hidden])').length", 4));
  EXPECT_THAT(browser.evaluate(readout("Power")).get<std::string>(), HasSubstr("no data"));
  browser.mouse("mouseMoved", browser.place_in(chart("Memory") + " .plot", 0.995));
  put("bin/rows", row(0));
  EXPECT_TRUE(browser.lists(".readout b", {"37 %", "10.0 GiB", "54 °C", "212 W"}));
  EXPECT_EQ(browser.evaluate("document.querySelectorAll('.plot:hover').length"), 1);

  const nlohmann::json end = browser.place_in(chart("Memory") + " .plot", 0.995);
  browser.mouse("mousePressed", browser.place_in(chart("Memory") + " .plot"));
  browser.mouse("mouseMoved", end);
  browser.mouse("mouseReleased", end);
  EXPECT_TRUE(browser.comes_to("location.hash.includes('to=')", true));

  browser.shrink_to_phone();
  browser.command("Emulation.setTouchEmulationEnabled", {{"enabled", true}});
  browser.open(served.url("/#/gpu/" + uuid(0)));
  ASSERT_TRUE(browser.shows("ws01 / GPU 0") && browser.comes_to(inked_fifths("Utilization"), "4"));
  nlohmann::json finger = browser.place_in(chart("Utilization") + " .plot");
  const nlohmann::json before = browser.evaluate("scrollY");
  for (const char* what : {"touchStart", "touchMove", "touchMove", "touchMove"}) {
    browser.command("Input.dispatchTouchEvent",
                    {{"type", what}, {"touchPoints", nlohmann::json::array({finger})}});
    finger["y"] = finger["y"].get<int>() - 60;
  }
  EXPECT_TRUE(browser.comes_to("scrollY > " + before.dump(), true));
  EXPECT_EQ(browser.evaluate(inked_fifths("Utilization")), "4");
  EXPECT_EQ(browser.errors(), nlohmann::json::array());
}

}  // namespace
}  // namespace gpusonde::test
