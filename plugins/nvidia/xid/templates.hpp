// The requests for the kernel log.
#pragma once

#include "plugin.hpp"

namespace nvidia::xid {

inline constexpr unsigned kWindowLines = 100;
inline constexpr unsigned kFloodWindowLines = 2000;

// The flood window is for when other lines may have pushed an event that raises out of the recent.
struct Windows {
  gpusonde_template recent;
  gpusonde_template flood;
};

constexpr Windows windows(const char* words, const char* recent_id, const char* recent_filter,
                          const char* flood_id, const char* flood_filter) {
  return {program(recent_id, words, recent_filter, 0, kWindowLines),
          program(flood_id, words, flood_filter, 0, kFloodWindowLines)};
}

inline constexpr const char* kAnyEvent =
    "Xid RESET_REQ NVRM:.GPU.at.PCI:.*:.GPU- NVIDIA.GPU fallen.off";
// A filter cannot say "not", so this one lists what is left without the codes that flood a log: 13,
// 31, 43, 45, 94, and 144 to 150 unless they are fatal. It has to pass unknown codes too.
inline constexpr const char* kRaisingEvent =
    "SXid RESET_REQ Xid.*Fatal Xid.*:.[25-8]*[0-9], Xid.*:.[1349][026-9], Xid.*:.[19][15], "
    "Xid.*:.1[^4][1-9], Xid.*:.1[^5][03], Xid.*:.[2-9]..[0-9]*, NVIDIA.GPU fallen.off";

inline constexpr Windows kDmesg =
    windows("dmesg", "nvidia.dmesg-2", kAnyEvent, "nvidia.dmesg-flood", kRaisingEvent);
// Without -q, journalctl says on stderr when it may not show the kernel's lines.
inline constexpr Windows kJournal =
    windows("journalctl -k -o short-monotonic --since=-{digits}s", "nvidia.journal-2", kAnyEvent,
            "nvidia.journal-flood", kRaisingEvent);
// Without permission, journalctl succeeds and shows nothing.
inline constexpr gpusonde_template kJournalEnd =
    program("nvidia.journal-end", "journalctl -kq -o short-monotonic -n 1");

// What older key lines allow.
inline constexpr const char* kOldAnyEvent = "Xid NVRM:.GPU.at.PCI:.*:.GPU- NVIDIA.GPU fallen.off";
inline constexpr const char* kOldHardwareEvent =
    "Xid.*:.4[68], Xid.*:.[56][24], Xid.*:.7[49], Xid.*:.95, Xid.*:.1[01]9, Xid.*:.1[12]0, "
    "Xid.*:.1[35][568], Xid.*:.14[03], Xid.*Fatal NVIDIA.GPU fallen.off";
inline constexpr Windows kOldDmesg =
    windows("dmesg", "nvidia.dmesg", kOldAnyEvent, "nvidia.dmesg-hardware", kOldHardwareEvent);
inline constexpr Windows kOldJournal =
    windows("journalctl -kq -o short-monotonic --since=-{digits}s", "nvidia.journal", kOldAnyEvent,
            "nvidia.journal-hardware", kOldHardwareEvent);

}  // namespace nvidia::xid
