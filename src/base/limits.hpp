// The limits that docs/settings.md states.
#pragma once

#include <cstddef>

namespace gpusonde::limits {

inline constexpr size_t kMebibyte = size_t{1} << 20U;
inline constexpr size_t kReplyBytes = 8 * kMebibyte;
inline constexpr size_t kRunBytes = 4 * kReplyBytes;  // All replies of a run are held at once.
inline constexpr size_t kUnfilteredBytes = 64 * kMebibyte;  // Of a plain command.
inline constexpr size_t kConfigBytes = 16 * kMebibyte;
inline constexpr size_t kStoredBytes = 64 * kMebibyte;  // State, transcripts and known_hosts.
inline constexpr size_t kHosts = 100'000;
inline constexpr size_t kMessageBytes = 700;
inline constexpr size_t kNameBytes = 128;
inline constexpr size_t kCellBytes = 4096;
inline constexpr size_t kRemarks = 20;

}  // namespace gpusonde::limits
