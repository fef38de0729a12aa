// A real Chromium.
#pragma once

#include "support/served.hpp"

namespace gpusonde::test {

// Through WebDriver. It can resolve no name, so it reaches nothing but loopback.
class Browser {
 public:
  explicit Browser(const Workspace& workspace)
      : port_(free_port()),
        driver_(
            {"/usr/bin/chromedriver", "--port=" + port_},
            {{"HOME", workspace.path()}, {"PATH", "/usr/bin:/bin"}, {"TMPDIR", workspace.path()}}) {
    eventually([&] { return fetch("http://127.0.0.1:" + port_ + "/status").status == 200; });
    Words flags{"--headless",
                "--disable-gpu",
                "--disable-dev-shm-usage",
                "--disable-background-networking",
                "--no-proxy-server",
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                "--no-sandbox"};
    const nlohmann::json wishes{{"goog:chromeOptions", {{"args", flags}}},
                                {"goog:loggingPrefs", {{"browser", "SEVERE"}}}};
    session_ =
        "/" +
        post("", {{"capabilities", {{"alwaysMatch", wishes}}}}).at("sessionId").get<std::string>();
  }
  Browser(const Browser&) = delete;
  ~Browser() { fetch("http://127.0.0.1:" + port_ + "/session" + session_, {"-X", "DELETE"}); }

  nlohmann::json post(const std::string& path, const nlohmann::json& body) const {
    const Fetched answer =
        fetch("http://127.0.0.1:" + port_ + "/session" + session_ + path, with_json(body));
    if (answer.status != 200) throw std::runtime_error(path + ": " + answer.body);
    return answer.json()["value"];
  }

  void open(const std::string& url) const { post("/url", {{"url", url}}); }
  nlohmann::json evaluate(const std::string& expression) const {
    return post("/execute/sync",
                {{"script", "return " + expression}, {"args", nlohmann::json::array()}});
  }
  bool finds(const std::string& selector) const {
    return eventually(
        [&] { return evaluate("!!document.querySelector(`" + selector + "`)") == true; });
  }
  bool comes_to(const std::string& expression, const nlohmann::json& expected) const {
    nlohmann::json value;
    if (eventually([&] { return (value = evaluate(expression)) == expected; })) return true;
    ADD_FAILURE() << expression << " is " << value << ", and not " << expected;
    return false;
  }
  // Whether the elements that the selector finds come to have just those texts.
  bool lists(const std::string& selector, const Words& texts) const {
    return comes_to(
        "[...document.querySelectorAll(`" + selector + "`)].map((one) => one.textContent)", texts);
  }
  bool shows(const std::string& words) const {
    std::string text;
    if (eventually([&] {
          return (text = evaluate("document.body.innerText")).find(words) != std::string::npos;
        }))
      return true;
    ADD_FAILURE() << text;
    return false;
  }
  // To whatever has the focus. "\n" is Enter.
  void type(const std::string& keys) const {
    nlohmann::json presses;
    for (const char key : keys) {
      for (const char* way : {"keyDown", "keyUp"})
        presses.push_back({{"type", way}, {"value", key == '\n' ? "\uE007" : std::string(1, key)}});
    }
    post("/actions", {{"actions", nlohmann::json::array(
                                      {{{"type", "key"}, {"id", "keys"}, {"actions", presses}}})}});
  }
  void press(const std::string& label) const {
    evaluate(
        "[...document.querySelectorAll('button')].findLast((one) => one.checkVisibility() && "
        "one.textContent == '" +
        label + "').focus()");
    type("\n");
  }
  void sign_in(const std::string& token) const {
    if (evaluate("!document.querySelector('dialog[open]')") == true) press("Sign in");
    ASSERT_TRUE(finds("dialog[open] input[type=password]"));
    type(token + "\n");
  }
  // Replaces what a field has.
  void fill(const std::string& selector, const std::string& text) const {
    ASSERT_TRUE(finds(selector)) << selector;
    evaluate("((one) => (one.focus(), one.select()))(document.querySelector(`" + selector + "`))");
    type(text);
  }

  // The place in the window that is that far across an element, which is scrolled into sight.
  nlohmann::json place_in(const std::string& selector, double across = 0.5) const {
    EXPECT_TRUE(finds(selector)) << selector;
    return evaluate(fmt::format(R"(((one) => {{
      one.scrollIntoView({{ block: 'center' }});
      const {{ left, top, width, height }} = one.getBoundingClientRect();
      return {{ x: Math.round(left + {} * width), y: Math.round(top + height / 2) }};
    }})(document.querySelector(`{}`)))",
                                across, selector));
  }
  // `what` is mouseMoved, mousePressed or mouseReleased. The second click of two has a `count`
  // of 2.
  void mouse(const std::string& what, nlohmann::json place, int count = 1) const {
    place.update({{"type", what}, {"clickCount", count}});
    if (what != "mouseMoved") place["button"] = "left";
    command("Input.dispatchMouseEvent", place);
  }
  void click(const nlohmann::json& place, int count = 1) const {
    for (const char* what : {"mousePressed", "mouseReleased"}) mouse(what, place, count);
  }

  // Of Chromium's own protocol.
  void command(const std::string& name, const nlohmann::json& parameters) const {
    post("/goog/cdp/execute", {{"cmd", name}, {"params", parameters}});
  }
  void resize(int width, int height) const {
    command("Emulation.setDeviceMetricsOverride",
            {{"width", width}, {"height", height}, {"deviceScaleFactor", 1}, {"mobile", false}});
  }
  void shrink_to_phone() const { resize(375, 700); }
  nlohmann::json errors() const { return post("/se/log", {{"type", "browser"}}); }

 private:
  std::string port_;
  Process driver_;
  std::string session_;
};

class Console : public ServeTest {
 protected:
  const Browser browser{workspace};
};

}  // namespace gpusonde::test
