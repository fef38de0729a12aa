// The answers that tell of every host. However many clients ask, one piece is worked on at a time,
// so that the polling keeps a processor; and those who ask alike share one compressed rendering.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "server/http/http.hpp"

namespace gpusonde::server {

class SharedAnswers {
 public:
  using Pieces = std::function<std::string()>;  // Gives nothing at the end.

  // Gives `response` its body. `begin` is called when a client first reads, unless the rendering
  // for an equal request is still fresh. What it refers to must outlive every client.
  Response stream(const Request& request, Response response, std::function<Pieces()> begin);

  // For other work on every host.
  std::unique_lock<std::mutex> take_turn() { return std::unique_lock(work_); }

  // Frees the renderings that no later client may share. Call it about every second.
  void drop_old();

 private:
  class Rendering;
  class Reader;

  std::mutex work_;
  std::mutex renderings_mutex_;
  std::map<std::string, std::shared_ptr<Rendering>> renderings_;
};

}  // namespace gpusonde::server
