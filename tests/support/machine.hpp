// A whole made-up GPU machine behind the real runner: a stand-in nvidia-smi, dmesg and journalctl,
// and a /sys and /proc of its own. The test sets its time and boot.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "support/scripted_host.hpp"
#include "support/workspace.hpp"

namespace gpusonde::test {

using Fields = std::map<std::string, std::string>;

inline const std::string kReport = "-q -d TEMPERATURE,ECC,ROW_REMAPPER";

// As sysfs writes it.
std::string address(int card);
std::string serial(int card);
// A healthy card at work, in the layout of driver 590.
Fields healthy_card(int card, const std::string& model = "NVIDIA H100 80GB HBM3");
std::string xid_line(double seconds, int card, const std::string& words);

// The workspace has to outlive the probes, so it is a base that comes first.
struct MachineFiles {
  Workspace workspace;
};

class Machine : public MachineFiles, public ScriptedHost {
 public:
  explicit Machine(int card_count, const Strings& settings = {},
                   const std::string& model = "NVIDIA H100 80GB HBM3");

  Result run();
  // The alerts of a run, as alerts_of() gives them.
  Strings alerts() { return alerts_of(run()); }
  // The last of that many runs.
  Strings alerts_after(int runs);
  size_t starts() const;  // Of nvidia-smi, in the last run.

  void put_on_bus(const std::string& at, const std::string& pci_class,
                  const std::string& driver = "nvidia");
  // One word for each link of each card: a speed, or "down".
  void set_links(const std::vector<Strings>& links);
  void set_all(const std::string& field, const std::string& value);

  std::vector<Fields> cards;
  std::string help;  // If it is empty, the help lists the first card's fields.
  std::map<std::string, std::string> answers;  // By nvidia-smi's arguments.
  std::map<std::string, std::string> files;    // By their paths on the machine.
  std::string log;
  bool dmesg_is_allowed = true;
  bool journal_is_allowed = false;
  double journal_seconds = 0;  // That each start of journalctl takes.

 private:
  void write_all() const;
};

// "absent" and "unreadable" for a cell without a value.
std::string text_of(const Result& result, const std::string& collector, const std::string& instance,
                    const std::string& output);
// As "skipped/no-permission" or "ok".
std::string outcome_of(const Result& result, const std::string& collector);
// Of the alerts that are not folded.
Strings headlines_of(const Result& result);

}  // namespace gpusonde::test
