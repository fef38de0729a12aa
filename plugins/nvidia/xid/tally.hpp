// The events of one boot, kept in the memo: one entry for each device and code.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "plugin.hpp"
#include "xid/catalog.hpp"
#include "xid/log.hpp"

namespace nvidia::xid {

// A view of an entry, with what is known of its device.
struct Event {
  Entry* entry;
  Meaning meaning;
  std::string name;      // "Xid 79"
  std::string instance;  // The card's UUID if that is known, else the device's address.
  std::string subject;   // "GPU 3 (GPU-5e4c..., PCI 0000:04:00.0)"

  bool is_raised() const { return entry->has("raised"); }
};

class Tally {
 public:
  // Drops the entries that are damaged, so that the log and the driver can tell them again.
  explicit Tally(Entries& memo);

  // Each line counts once, however often it is added.
  void add(const Log& log);

  void learn_card(const std::string& address, std::string_view uuid, std::optional<double> index);
  // `ends` is as smi::ends_of() gives it.
  void learn_ends(std::string_view uuid, std::string_view ends);
  // Ends a card's alerts if that count has risen.
  void learn_resets(const std::string& address, double resets);

  bool has_unknown_card() const;
  std::vector<Event> events();

 private:
  void add(const Line& line);
  void lower(std::string_view address, double until_seconds);
  std::string uuid_of(const Entry& event) const;

  Entries& memo_;
};

}  // namespace nvidia::xid
