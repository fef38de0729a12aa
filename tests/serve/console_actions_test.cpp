// What an admin does in the console: silencing, forgetting, and copying for a ticket.
#include <csignal>

#include "base/time.hpp"
#include "support/browser.hpp"

namespace gpusonde::test {
namespace {

std::chrono::seconds time_between(const nlohmann::json& from, const nlohmann::json& until) {
  return parse_time(until.get<std::string>()).value_or(Time()) -
         parse_time(from.get<std::string>()).value_or(Time());
}

TEST_F(Console, SilencesAHealthyHostExtendsThatAndEndsOneAtATime) {
  const Served served(workspace, config("", "ws[01-02]"));
  served.change("POST", "silences", {{"host", "ws02"}, {"duration", "1h"}});
  browser.open(served.url("/#/host/ws01"));
  browser.sign_in(served.admin_token());
  ASSERT_TRUE(browser.shows("Silence this host"));
  browser.press("Silence this host");
  browser.fill("[name=comment]", "<b>fans\n");
  ASSERT_TRUE(browser.lists("[data-head=Comment]", {"<b>fans"}));
  const nlohmann::json made = served.api("silences?host=ws01").at(0);
  EXPECT_EQ(time_between(made["created"], made["until"]), std::chrono::hours(2));

  browser.press("Extend");
  browser.fill("[name=length]", "1.5\n");
  ASSERT_TRUE(browser.finds("body:not(:has(dialog))"));
  const nlohmann::json longer = served.api("silences?host=ws01");
  ASSERT_EQ(longer.size(), 1);
  EXPECT_EQ(time_between(made["until"], longer[0]["until"]), std::chrono::minutes(90));
  EXPECT_EQ(longer[0]["comment"], "<b>fans");

  // The second click comes when the next row has moved under the pointer.
  browser.resize(1920, 1080);
  browser.open(served.url("/#/alerts"));
  const std::string hosts = ".silences [data-head=Host]";
  const std::string end = "[aria-label^='End the silence']";
  ASSERT_TRUE(browser.lists(hosts, {"ws02", "ws01"}));
  browser.click(browser.place_in(end));
  ASSERT_TRUE(browser.lists(hosts, {"ws01"}));
  browser.click(browser.place_in(end), 2);
  served.change("POST", "silences", {{"host", "ws03"}, {"duration", "1h"}});
  EXPECT_TRUE(browser.lists(hosts, {"ws01", "ws03"}));

  browser.press("Silence a host");
  browser.fill("[name=comment]", "new cables");
  browser.fill("[name=host]", " \n");
  EXPECT_TRUE(browser.shows("A silence needs a host"));
  browser.fill("[name=host]", "wz01\n");
  EXPECT_TRUE(browser.shows("The server does not watch wz01. Did you mean 'ws01'?"));
  served.process.signal(SIGKILL);
  ASSERT_TRUE(eventually([&] { return served.get("/healthz").status == 0; }));
  browser.fill("[name=host]", "ws02\n");
  EXPECT_TRUE(browser.shows("The change may not have been made. Check that it runs and that " +
                            served.address()));
  EXPECT_EQ(browser.evaluate("document.querySelector('dialog[open] [name=comment]').value"),
            "new cables");
}

TEST_F(Console, GoesOnPollingWhileTheHistoryIsSlow) {
  const Served served(workspace, config());
  browser.open(served.url("/"));
  ASSERT_TRUE(browser.shows("Live"));
  browser.evaluate(R"(((real) => {
    window.fetch = (url, options) => url.includes('usage')
      ? new Promise(() => { window.isAsked = true; }) : real(url, options);
    location.hash = '#/usage';
  })(window.fetch))");
  ASSERT_TRUE(browser.comes_to("window.isAsked", true));
  for (const char* count : {"1", "2"}) {
    put("bin/rows", row(0, 95) + row(1, count == std::string("1") ? 40 : 95));
    EXPECT_TRUE(browser.lists("#alert-count", {count}));
  }
}

TEST_F(Console, CopiesATicketAndForgetsAHostsLastCard) {
  put("bin/rows", row(0, 95));
  const Served served(workspace, config());
  ASSERT_TRUE(served.comes_to({"ws01 hot critical"}));
  browser.open(served.url("/#/gpu/" + uuid(0)));
  browser.command("Browser.grantPermissions",
                  {{"permissions", {"clipboardReadWrite", "clipboardSanitizedWrite"}}});
  const auto copied = [&](const std::string& what) {
    browser.click(browser.place_in("[aria-label^='Copy for a ticket: " + what + "']"));
    return browser.evaluate("navigator.clipboard.readText()").get<std::string>();
  };
  const auto names_the_fault = testing::AllOf(StartsWith("Host: ws01\n"), HasSubstr(uuid(0)),
                                              HasSubstr("\nAlert: hot, critical since"));
  EXPECT_THAT(copied("GPU 0"), testing::AllOf(names_the_fault, HasSubstr("\nTemperature: 95 °C")));
  EXPECT_THAT(copied("hot"), testing::AllOf(names_the_fault, Not(HasSubstr("\nTemperature:"))));
  browser.open(served.url("/#/host/ws01"));
  EXPECT_THAT(copied("ws01"), testing::AllOf(names_the_fault, HasSubstr("\nGPU 0: NVIDIA A100")));

  put("bin/rows", row(0));
  ASSERT_TRUE(served.comes_to({}));
  put("bin/behaviour", "echo 'No devices were found'; exit 6\n");
  ASSERT_TRUE(served.comes_to({"ws01 fault critical"}));
  browser.sign_in(served.admin_token());
  ASSERT_TRUE(browser.finds("[aria-label^=Forget]"));
  browser.press("Forget");
  ASSERT_TRUE(browser.shows("Accept that GPU 0 of ws01 was taken out?"));
  browser.press("Forget");
  EXPECT_TRUE(served.comes_to({}));
  EXPECT_TRUE(browser.shows("No GPU is known now."));
}

}  // namespace
}  // namespace gpusonde::test
