// The user's terminal: its size and colours, questions, and the full screen of `top`.
#pragma once

#include <termios.h>

#include <optional>
#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "engine/probe/engine.hpp"
#include "output/views/style.hpp"

namespace gpusonde::cli {

// `colour` is auto, always or never. Throws UserError for anything else.
views::Style style_for_stdout(const std::string& colour);

// Empty if the user gives no line.
std::optional<std::string> ask_on_terminal(const std::string& question, bool echoes);

// Lets the engine's logins ask questions, if a person is there to answer.
void allow_prompts(Engine& engine);

// The alternate screen, with keys unbuffered. The terminal is put back when this is destroyed.
class FullScreen {
 public:
  // Throws UserError without a terminal.
  FullScreen();
  FullScreen(const FullScreen&) = delete;
  FullScreen& operator=(const FullScreen&) = delete;
  ~FullScreen();

  int descriptor() const { return keyboard_.get(); }
  // Empty when the terminal has gone.
  std::optional<std::string> read_keys() const;
  static size_t height();
  static void draw(const std::vector<std::string>& lines);
  // Gives the terminal back for the time of the task: a question, or Ctrl-Z.
  void step_aside(const Task& task) const;

 private:
  void enter() const;
  void leave() const;

  Descriptor keyboard_;
  termios before_{};
};

}  // namespace gpusonde::cli
