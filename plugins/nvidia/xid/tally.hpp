// The events of one boot, kept in the memo: one entry for each device and code.
#pragma once

#include <optional>
#include <set>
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
  Source source;
  unsigned code;  // 0 unless it is an Xid or SXid.
  Meaning meaning;
  std::string name;      // "Xid 79"
  std::string address;   // Empty if the device is not known.
  std::string instance;  // The card's UUID if that is known, else the address, else the host.
  std::string subject;   // "GPU 3 (GPU-5e4c..., PCI 0000:04:00.0)"

  bool is_xid(unsigned wanted) const { return source == Source::kXid && code == wanted; }
  bool is_raised() const { return entry->has("raised") && meaning.raises(); }
  bool is_critical() const { return is_raised() && meaning.kind == Class::kHardware; }
  // The stamps of the line that raised it, and of its last line.
  double first_seconds() const { return entry->number("first").value_or(last_seconds()); }
  double last_seconds() const { return entry->number("last").value_or(0); }
  // Until the next such line.
  void lower() const { entry->set("raised", ""); }
};

// "xid", "sxid", "reset-required" or "unreadable".
std::string_view name_of(Source source);

bool is_compute_job(std::string_view program);

// Without the cost of reading the memo.
bool has_events(std::string_view memo);

class Tally {
 public:
  // Drops the entries that are damaged, so that the log and the driver can tell them again.
  explicit Tally(Entries& memo);

  // Raises the events that a memo of version 1 kept as mere notices.
  void upgrade();

  // Each line counts once, however often it is added.
  void add(const Log& log);

  void learn_card(const std::string& address, std::string_view uuid, std::optional<double> index);
  // `ends` is as smi::ends_of() gives it.
  void learn_ends(std::string_view uuid, std::string_view ends);
  // Ends a card's alerts if that count has risen.
  void learn_resets(const std::string& address, double resets);

  bool has_unknown_card() const;

  // Whether a 'Reset required' is raised that is not tied to a card.
  bool has_loose_reset() const;
  // Ties it to the card at that address, until it ends.
  void tie_loose_reset(std::string_view address);

  std::vector<Event> events();

 private:
  void add(const Line& line);
  void end_earlier(const Line& line);
  void lower(std::string_view address, double until_seconds);
  std::string uuid_of(const Entry& event) const;

  Entries& memo_;
  std::set<const Entry*> ended_by_reset_;  // In this run.
};

}  // namespace nvidia::xid
