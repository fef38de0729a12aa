// The watch rdma-down.
#include "rdma/downtime.hpp"
#include "rdma/rules.hpp"

namespace linux_host::rdma {
namespace {

std::string worded(const std::string& state) {
  return state == "down" || state == "gone" ? state : "in state " + state;
}

void remark_on_state(const Scene& scene, const std::string& name, const Port& port) {
  const std::string_view state = port.files[kState];
  scene.hold(kDownWatch, name);
  scene.step.remark(GPUSONDE_REMARK_PROBLEM,
                    "Port " + name +
                        (state.empty() ? " does not tell its state."
                                       : " is not checked: gpusonde does not know its state '" +
                                             std::string(state.substr(0, 60)) + "'."));
}

void wait_for_boot(const Scene& scene, const std::string& name) {
  scene.hold(kDownWatch, name);
  scene.step.remark(GPUSONDE_REMARK_NOTE, "Port " + name + " is not up yet, just after a boot.");
}

void judge_never_up(const Scene& scene, const std::string& name, const Port& port) {
  if (!port.has_known_state()) return remark_on_state(scene, name, port);
  if (scene.likeness == nullptr) return scene.hold(kDownWatch, name);
  const size_t up = scene.likeness->up_beside(name, port);
  if (up == 0) return;
  if (scene.just_booted()) return wait_for_boot(scene, name);
  scene.step.report({kDownWatch, name, GPUSONDE_LEVEL_WARNING,
                     "RDMA port " + name + " is " + worded(port.word(kState)) + ", while " +
                         std::to_string(up) + " ports like it are up"});
}

bool is_lent(const Scene& scene, const Entry& known) {
  const auto adapter = scene.hardware.adapters.find(known.text("address"));
  return adapter != scene.hardware.adapters.end() && adapter->second.is_lent();
}

// Returns whether this run cannot tell if the port is well, and then says why.
bool is_excused(const Scene& scene, const std::string& name, const Port* port, const Entry& known) {
  if (port != nullptr && !port->has_known_state()) {
    remark_on_state(scene, name, *port);
  } else if (port == nullptr && is_lent(scene, known)) {
    scene.step.report({kDownWatch, name, GPUSONDE_LEVEL_OK});
    scene.step.remark(GPUSONDE_REMARK_NOTE,
                      "Port " + name + " is not checked: a container or a virtual machine has it.");
  } else if ((port == nullptr || !port->is_up()) && scene.just_booted()) {
    wait_for_boot(scene, name);
  } else {
    return false;
  }
  return true;
}

double judge_once_up(const Scene& scene, const std::string& name, const Port* port, Entry& known) {
  const bool is_down = port == nullptr || !port->is_up();
  const auto flaps_before = known.number("flaps");
  const auto flaps = port == nullptr ? std::nullopt : finite_number(port->files[kLinkDowned]);
  const double new_flaps = flaps && flaps_before ? *flaps - *flaps_before : 0;
  const bool has_flapped = scene.last_run && new_flaps > 0 && !known.has("down");
  known.set_number("flaps", flaps);
  if (is_excused(scene, name, port, known)) {
    if (!scene.last_run) known.set("spans", "");
    known.set("down", "");
    return 0;
  }
  const double downtime = add_downtime(known, is_down, scene.last_run, scene.step.time());
  const bool is_critical = downtime > finite_number(scene.step.setting("downtime")).value_or(0);
  if (!is_down && !is_critical && !has_flapped) return downtime;

  std::string message = "RDMA port " + name;
  if (is_down) {
    message += " was up, and is " + worded(port == nullptr ? "gone" : port->word(kState));
  } else if (has_flapped) {
    message += " went down and came back " + number_text(new_flaps) + " time(s) since the last run";
  } else {
    message += " is up again";
  }
  if (downtime > 0)
    message += ", with " + number_text(downtime) + " s of downtime in the last hour";
  scene.step.report({kDownWatch, name,
                     is_critical ? GPUSONDE_LEVEL_CRITICAL : GPUSONDE_LEVEL_WARNING, message,
                     nullptr, port == nullptr ? adapter_cause(known.text("address")) : ""});
  return downtime;
}

}  // namespace

std::optional<double> judge_state(const Scene& scene, const std::string& name, const Port* port,
                                  Entry& known) {
  if (known.has("was-up")) return judge_once_up(scene, name, port, known);
  if (port != nullptr && !known.has("accepted")) judge_never_up(scene, name, *port);
  return std::nullopt;
}

}  // namespace linux_host::rdma
