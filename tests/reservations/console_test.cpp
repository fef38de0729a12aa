// Signing in, booking and the accounts, in a real Chromium.
#include "base/time.hpp"
#include "support/browser.hpp"

namespace gpusonde::test {

TEST_F(Console, SignsInAndOutAndKeepsNoWrongOrAdminToken) {
  const std::string shared = "a-shared-token-for-readers";
  put("token", shared);
  const Served served(workspace,
                      config() + Words{"--set", "server:token-file=" + workspace.path("token")});
  const auto kept = [&] { return browser.evaluate("localStorage.getItem('token')"); };
  browser.open(served.url());
  ASSERT_TRUE(browser.finds("dialog[open]"));
  browser.sign_in("wrong");
  ASSERT_TRUE(browser.shows("does not know that token"));
  EXPECT_EQ(kept(), nullptr);
  browser.press("Cancel");
  ASSERT_TRUE(browser.finds("body:not(:has(dialog))") &&
              browser.shows("This server needs a token"));
  browser.evaluate("document.getElementById('unlock').click()");
  browser.sign_in(served.admin_token());
  ASSERT_TRUE(browser.shows("Signed in (admin)") && browser.shows("ws01"));
  EXPECT_EQ(kept(), nullptr);

  browser.press("Signed in (admin)");
  browser.press("Use another token");
  browser.sign_in(shared);
  ASSERT_TRUE(browser.shows("Signed in (reader)"));
  EXPECT_EQ(kept(), shared);
  browser.press("Signed in (reader)");
  browser.press("Sign out");
  ASSERT_TRUE(browser.shows("This server needs a token"));
  EXPECT_EQ(browser.evaluate("document.body.innerText.includes('ws01')"), false);

  // As the first release left it.
  browser.evaluate("localStorage.setItem('token', '" + served.admin_token() + "')");
  EXPECT_TRUE(browser.shows("Signed in (admin)"));
  EXPECT_EQ(kept(), nullptr);
}

TEST_F(Console, OnAPhoneBooksTwoCardsAndGivesALineToCopy) {
  put("bin/rows", unused_row(0) + unused_row(1));
  const Served served(workspace, config());
  const std::string token = served.change("POST", "users", {{"name", "ada"}}).json()["token"];
  browser.shrink_to_phone();
  browser.open(served.url("/#/reservations"));
  ASSERT_TRUE(browser.shows("a token of your own"));
  browser.sign_in(token);
  ASSERT_TRUE(browser.shows("ada (user)") && browser.shows("(2 free)"));
  browser.evaluate(
      "['count', 'model'].map((name) => document.querySelector(`[name=${name}]`).selectedIndex = "
      "1)");
  browser.press("Reserve");
  ASSERT_TRUE(browser.shows("My reservations"));
  browser.press("Copy");
  EXPECT_EQ(browser.evaluate("getSelection().toString()"),
            "ssh -t ws01 env CUDA_VISIBLE_DEVICES=" + uuid(0) + "," + uuid(1) + " bash -l");
  EXPECT_LE(browser.evaluate("document.documentElement.scrollWidth"), 375);

  browser.press("Reserve");
  ASSERT_TRUE(browser.shows("It could start at"));
  browser.press("Book it then");
  ASSERT_TRUE(browser.finds(".track .slot ~ .slot"));
  const nlohmann::json both = served.api("reservations");
  EXPECT_EQ(both.at(1)["from"], both.at(0)["until"]);
  browser.press("Drop");
  browser.press("Drop");
  EXPECT_TRUE(eventually([&] { return served.api("reservations").size() == 1; }));
  served.change("DELETE", "users/ada");
  EXPECT_TRUE(browser.shows("a token of your own"));
}

TEST_F(Console, BooksThePlaceThatIsClickedOnTheTimeline) {
  put("bin/rows", unused_row(0) + unused_row(1));
  const Served served(workspace, config());
  const Time start = std::chrono::floor<std::chrono::days>(wall_time()) + std::chrono::days(2);
  browser.open(served.url("/#/reservations?start=" + format_time(start)));
  browser.sign_in(served.admin_token());
  ASSERT_TRUE(browser.finds(".can-book .track ~ .track"));
  browser.evaluate(R"([...document.querySelectorAll('.track')].slice(1).map((track) => {
    const { left, width } = track.getBoundingClientRect();
    track.dispatchEvent(new MouseEvent('click', { bubbles: true, clientX: left + 0.52 * width }));
  }))");
  ASSERT_TRUE(browser.shows("Reserve GPU 1 on ws01"));
  browser.evaluate("document.querySelector('[name=comment]').focus()");
  browser.type("<img>\n");
  ASSERT_TRUE(browser.finds(".slot[title*='<img>']"));
  const nlohmann::json booked = served.api("reservations").at(0);
  EXPECT_EQ(booked["from"], format_time(start + std::chrono::hours(12)));
  EXPECT_EQ(booked["gpus"][0]["uuid"], uuid(1));
}

TEST_F(Console, UsageTakesAndNamesAnyRange) {
  const Served served(workspace, config());
  ASSERT_TRUE(eventually([&] { return !served.api("usage").empty(); }));
  browser.open(served.url("/#/usage?by=model"));
  EXPECT_TRUE(browser.shows("GPU-hours of capacity") && browser.shows("A100") &&
              browser.finds("main canvas"));
  browser.open(served.url("/#/usage?from=2020-03-05T12:00Z&to=2021-04-07T12:00Z"));
  EXPECT_TRUE(browser.shows("From Mar 5, 2020") && browser.shows("to Apr 7, 2021") &&
              browser.shows("Nobody has used"));
  EXPECT_EQ(browser.errors(), nlohmann::json::array());
}

}  // namespace gpusonde::test
