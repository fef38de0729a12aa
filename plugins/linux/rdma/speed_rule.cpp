// The watch rdma-speed.
#include "rdma/rules.hpp"

namespace linux_host::rdma {
namespace {

void raise_speed(const Scene& scene, const std::string& name, const Port& port,
                 const std::string& comparison) {
  // A bond gains speed as its members come up.
  if (scene.just_booted()) {
    scene.hold(kSpeedWatch, name);
    return scene.step.remark(GPUSONDE_REMARK_NOTE,
                             "Port " + name + " is not at full speed yet, just after a boot.");
  }
  scene.step.report({kSpeedWatch, name, GPUSONDE_LEVEL_WARNING,
                     "RDMA port " + name + " runs at " +
                         std::string(port.files[kRate].substr(0, 40)) + ", " + comparison});
}

}  // namespace

void judge_speed(const Scene& scene, const std::string& name, const Port& port,
                 const Entry& known) {
  if (!port.has_known_state()) return scene.hold(kSpeedWatch, name);
  const auto best = rate_in(known.text("best"));
  if (!port.is_up() || !best) return;
  const auto rate = port.rate();
  if (!rate) {
    scene.hold(kSpeedWatch, name);
    if (!scene.step.watch_enabled(kSpeedWatch)) return;
    return scene.step.remark(GPUSONDE_REMARK_PROBLEM,
                             "Port " + name + " is not checked: its rate reads '" +
                                 std::string(port.files[kRate].substr(0, 40)) + "'.");
  }
  if (rate->gigabits < best->gigabits)
    return raise_speed(scene, name, port, "and was at " + std::string(known.text("best")));
  if (known.has("accepted-lanes") && known.number("lanes") >= known.number("accepted-lanes"))
    return;
  if (scene.likeness == nullptr) return scene.hold(kSpeedWatch, name);
  if (const size_t wider = scene.likeness->wider_beside(name, port); wider > 0) {
    raise_speed(scene, name, port,
                "while " + std::to_string(wider) + " ports like it have more lanes");
  } else if (const size_t faster = scene.likeness->faster_beside(name, port); faster > 0) {
    raise_speed(scene, name, port, "while " + std::to_string(faster) + " ports like it are faster");
  }
}

}  // namespace linux_host::rdma
