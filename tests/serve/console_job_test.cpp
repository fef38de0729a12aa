// A job's page in the console, in a real Chromium.
#include "support/browser.hpp"
#include "support/simulation.hpp"

namespace gpusonde::test {
namespace {

using ConsoleJob = Console;

TEST_F(ConsoleJob, IsFoundByItsIdAndHasItsHostsAlertsChartsAndEvents) {
  std::optional<Simulation> fleet(std::in_place, workspace,
                                  Words{"--hosts", "6", "--fault", "sim00002=slow-clock"});
  const Served served(workspace, {"-F", workspace.path("sim/ssh_config"), "--hosts-file",
                                  workspace.path("sim/hosts"), "--interval", "0.5"});
  ASSERT_TRUE(eventually([&] { return !served.api("events?kind=alert").empty(); }));
  browser.open(served.url("/#/?q=1000"));
  ASSERT_TRUE(browser.shows("Open job 1000"));
  browser.click(browser.place_in(".tally a"));
  for (const char* words :
       {"running", "4 hosts", "sim00004", "runs at 1200 MHz", "On its hosts while it ran"})
    EXPECT_TRUE(browser.shows(words)) << words;
  EXPECT_TRUE(browser.finds("[aria-label^='Chart of SM clock'] canvas"));
  EXPECT_EQ(browser.evaluate("document.body.innerText.includes('sim00006')"), false);
  fleet.reset();
  EXPECT_TRUE(browser.lists("h1 + .tag", {"not known"}));
  browser.open(served.url("/#/job/77"));
  EXPECT_TRUE(browser.shows("The history has no such job."));
}

}  // namespace
}  // namespace gpusonde::test
