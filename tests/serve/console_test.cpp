// The web console, in a real Chromium.
#include <unistd.h>

#include <csignal>

#include "support/browser.hpp"
#include "support/other_vendor.hpp"

namespace gpusonde::test {

TEST_F(Console, ShowsAnotherVendorsCardsAndFollowsThemByChangesAlone) {
  install_acme(workspace);
  for (const std::string collectors : {"acme,acme-jobs", "gpus,processes,acme,acme-jobs"}) {
    put("bin/acme", kAcmeDevices);
    const Served served(
        workspace,
        config("", "ws[01-02]") + Words{"--plugin", kAcmePlugin, "--collector", collectors},
        "data-" + collectors);
    browser.open(served.url());
    EXPECT_TRUE(browser.shows("wile"));
    EXPECT_TRUE(browser.finds("a.gpu.free[href*='acme2.a']"));
    put("bin/acme", "device acme0 - Rocket 0 10 16384 40\nlost acme1\n");
    EXPECT_TRUE(browser.finds("a.gpu.sick[href*='acme1']"));
    EXPECT_EQ(browser.evaluate("document.querySelectorAll('article.host').length"), 2);
    browser.open(served.url("/#/alerts"));
    EXPECT_TRUE(browser.finds(".alerts a[href*='gpu/acme1']"));
    browser.open(served.url("/#/gpu/acme1"));
    EXPECT_TRUE(browser.shows("Rocket") && browser.shows("wile (last seen)"));
  }
}

TEST_F(Console, QuarantinesAndReleasesANodeAndKeepsItsReasonText) {
  put("bin/rows", unused_row(0));
  const Served served(workspace, config("[scheduler]\nkind = 'none'\n"));
  browser.open(served.url("/#/nodes"));
  ASSERT_TRUE(browser.shows("1 of 1 in service"));
  EXPECT_EQ(browser.evaluate("document.querySelectorAll('main button:not(#unlock)').length"), 0);
  browser.sign_in(served.admin_token());
  ASSERT_TRUE(browser.shows("Quarantine hosts"));
  browser.press("Quarantine hosts");
  browser.type("ws01");
  browser.evaluate("document.querySelector('[name=reason]').focus()");
  browser.type("<img> cables\n");
  EXPECT_TRUE(browser.shows("0 of 1 in service") && browser.shows("<img> cables"));
  EXPECT_EQ(browser.evaluate("document.querySelectorAll('main img').length"), 0);
  browser.open(served.url("/#/host/ws01"));
  EXPECT_TRUE(browser.shows("withheld"));
  browser.open(served.url("/#/nodes"));
  ASSERT_TRUE(browser.shows("It waits for"));
  browser.press("Release");
  ASSERT_TRUE(browser.shows("without a test?"));
  browser.press("Release");
  EXPECT_TRUE(browser.shows("1 of 1 in service"));
}

TEST_F(Console, ShowsAMixedSiteWithItsRamAndDisks) {
  const std::string site = workspace.path("site");
  const Process simulator(
      {kProgram, "simulate", "--mixed", "--dir", site, "--fault", "mig1=disk-full"},
      workspace.environment);
  ASSERT_TRUE(eventually([&] { return !simulator.output_so_far().empty(); }));
  const Served served(workspace, {"-F", site + "/ssh_config", "--interval", "0.5", "--runs", "1",
                                  "amd1", "mig1", "spark1"});
  browser.open(served.url("/#/host/mig1"));
  EXPECT_TRUE(browser.shows("GPU 0.2") && browser.shows("MIG 2g.20gb A100") &&
              browser.shows("jupyter"));
  EXPECT_TRUE(browser.shows("/scratch") && browser.shows("98 %") && browser.shows("Used RAM, %"));
  browser.open(served.url("/#/host/amd1"));
  EXPECT_TRUE(browser.shows("Instinct MI210") && browser.shows("vllm"));
  browser.open(served.url("/#/host/spark1"));
  EXPECT_TRUE(browser.shows("shared with the host"));
  EXPECT_EQ(browser.errors(), nlohmann::json::array());

  // Two partitions are free, but no job could use both.
  const auto reserve = [&](const std::string& model, int count) {
    return served.change("POST", "reservations",
                         {{"user", "ada"}, {"model", model}, {"count", count}, {"duration", "1h"}});
  };
  served.change("POST", "users", {{"name", "ada"}});
  EXPECT_THAT(reserve("2g.20gb", 2).body, HasSubstr("one at a time"));
  EXPECT_THAT(
      served
          .change("POST", "reservations",
                  {{"user", "ada"}, {"host", "mig1"}, {"gpus", {"0.2"}}, {"duration", "1h"}})
          .body,
      HasSubstr(R"("partition":"0.2")"));
  EXPECT_THAT(reserve("2g.20gb", 1).body, HasSubstr(R"("uuid":"MIG-)"));
  EXPECT_EQ(reserve("MI210", 2).json()["selector"], "ROCR_VISIBLE_DEVICES");
}

TEST_F(Console, SaysThatItsTotalsWaitForHosts) {
  workspace.on_query("sleep 15");
  const Served served(workspace, config());
  browser.open(served.url());
  EXPECT_TRUE(browser.shows("1 not yet heard from"));
}

TEST_F(Console, AHostileProcessNameStaysTextOnEveryPageAndEachFitsAPhone) {
  const std::string name = "<img><script>alert(1)";
  put("bin/apps", uuid(0) + ", 4194000, 9000, " + name + "\n");
  put("bin/ps", "#!/bin/sh\necho '4194000 100 <b>user -'\n");
  const Served served(workspace, config());
  ASSERT_TRUE(eventually([&] { return !served.api("usage").empty(); }));
  browser.shrink_to_phone();
  const std::vector<std::pair<std::string, std::string>> pages{{"", "ws01"},
                                                               {"host/ws01", name},
                                                               {"usage", "<b>user"},
                                                               {"reservations", "Timeline"},
                                                               {"gpu/" + uuid(0), name}};
  for (const auto& [page, words] : pages) {
    browser.open(served.url("/#/" + page));
    EXPECT_TRUE(browser.shows(words)) << page;
    EXPECT_EQ(browser.evaluate("document.querySelectorAll('main img').length"), 0);
    EXPECT_LE(browser.evaluate("document.documentElement.scrollWidth"), 375) << page;
  }
  EXPECT_TRUE(browser.finds("main canvas"));
  EXPECT_EQ(browser.errors(), nlohmann::json::array());
  EXPECT_EQ(browser.evaluate("performance.getEntriesByType('resource').every((one) => "
                             "one.name.startsWith(location.origin))"),
            true);
}

TEST_F(Console, FollowsTheFleetByKeyboardAndSaysWhenItIsStale) {
  const Served served(workspace, config("", "ws[01-02]"));
  browser.open(served.url());
  ASSERT_TRUE(browser.shows("ws02"));
  browser.type("/ws02");
  EXPECT_TRUE(eventually([&] {
    return browser.evaluate("document.querySelector('main').innerText.includes('ws01')") == false;
  }));
  EXPECT_THAT(browser.evaluate("location.hash").get<std::string>(), HasSubstr("q=ws02"));

  put("bin/rows", row(0) + row(1, 95));
  EXPECT_TRUE(browser.finds("a.gpu.sick.critical"));
  browser.open(served.url("/#/alerts"));
  ASSERT_TRUE(browser.shows(served.api("alerts")[0]["action"]));
  const std::string changes = ".alerts button:not([aria-label^=Copy])";
  EXPECT_TRUE(browser.lists(changes, {}));
  browser.sign_in(served.admin_token());
  ASSERT_TRUE(browser.finds(changes));
  browser.press("Silence");
  ASSERT_TRUE(browser.finds("dialog[open] select"));
  browser.press("Silence");
  EXPECT_TRUE(eventually([&] { return served.api("silences").size() == 1; }));

  served.process.signal(SIGTERM);
  EXPECT_TRUE(browser.shows("The server does not answer"));
}

}  // namespace gpusonde::test
