// Gets the driver's lines from dmesg, or else from the journal. The target sends only the last few.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "plugin.hpp"
#include "xid/log.hpp"

namespace nvidia::xid {

inline constexpr unsigned kWindowLines = 100;
inline constexpr unsigned kHardwareWindowLines = 2000;
inline constexpr const char* kAnyEvent = "Xid NVRM:.GPU.at.PCI:.*:.GPU- NVIDIA.GPU fallen.off";
// For when a flood of other lines may have pushed a hardware event out of the window.
inline constexpr const char* kHardwareEvent =
    "Xid.*:.4[68], Xid.*:.[56][24], Xid.*:.7[49], Xid.*:.95, Xid.*:.1[01]9, Xid.*:.1[12]0, "
    "Xid.*:.1[35][568], Xid.*:.14[03], Xid.*Fatal NVIDIA.GPU fallen.off";
inline constexpr const char* kJournal = "journalctl -kq -o short-monotonic --since=-{digits}s";

inline constexpr std::array kSources{
    program("nvidia.dmesg", "dmesg", kAnyEvent, 0, kWindowLines),
    program("nvidia.dmesg-hardware", "dmesg", kHardwareEvent, 0, kHardwareWindowLines),
    program("nvidia.journal", kJournal, kAnyEvent, 0, kWindowLines),
    program("nvidia.journal-hardware", kJournal, kHardwareEvent, 0, kHardwareWindowLines),
    // Without permission, journalctl succeeds and shows nothing.
    program("nvidia.journal-end", "journalctl -kq -o short-monotonic -n 1"),
};

struct Fetched {
  std::vector<Log> logs;  // The older first. Empty if the collector has been failed.
  bool has_gap = false;
};

// `cursor` is how far this boot's log has been read. Empty while replies are awaited.
std::optional<Fetched> fetch_log(const Step& step, Entry& cursor);

}  // namespace nvidia::xid
