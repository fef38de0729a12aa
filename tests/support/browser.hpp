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
  void shrink_to_phone() const {
    post("/goog/cdp/execute",
         {{"cmd", "Emulation.setDeviceMetricsOverride"},
          {"params",
           {{"width", 375}, {"height", 700}, {"deviceScaleFactor", 1}, {"mobile", false}}}});
  }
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
