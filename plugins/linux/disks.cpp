// Each local file system, under the shortest path at which it is mounted.
#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "resources.hpp"

namespace linux_host {
namespace {

// GNU df touches no mount of another type. With -l it would still ask FUSE and GPFS mounts.
constexpr gpusonde_template kSpace =
    program("linux.disks", "df -Pk -t ext4 -t ext3 -t ext2 -t xfs -t btrfs -t zfs");
constexpr std::array kDiskTemplates{kResources, kSpace};

constexpr std::array kDiskOutputs{
    output("device", "Device", nullptr, GPUSONDE_OUTPUT_INFO, nullptr),
    output("type", "Type", nullptr, GPUSONDE_OUTPUT_INFO, nullptr),
    with_role(GPUSONDE_ROLE_MEMORY_USED,
              output("used", "Used space", "MiB", GPUSONDE_OUTPUT_GAUGE, nullptr)),
    with_role(GPUSONDE_ROLE_MEMORY_TOTAL,
              output("total", "Total space", "MiB", GPUSONDE_OUTPUT_GAUGE, nullptr,
                     "Without the space that is reserved for root")),
    output("used-percent", "Used space", "%", GPUSONDE_OUTPUT_GAUGE, "disk_pct",
           "Absent for a file system that was mounted read-only"),
    output("read-only", "Turned read-only", nullptr, GPUSONDE_OUTPUT_STATE, nullptr,
           "yes if the file system was mounted for writing, and the kernel has since made it "
           "read-only"),
};

constexpr std::array kDiskWatches{
    watch({.name = "disk-full",
           .title = "Disk nearly full",
           .kind = GPUSONDE_WATCH_ABOVE,
           .output = "used-percent",
           .warning = "95",
           .runs = 2,
           .meaning = "A local file system has little space left",
           .basis = "Our own",
           .action = "Delete or move files. Checkpoints, datasets, container images and ~/.cache "
                     "are the usual ones.",
           .is_about_use = true}),
    watch({.name = "disk-read-only",
           .title = "Disk turned read-only",
           .kind = GPUSONDE_WATCH_AVOID,
           .output = "read-only",
           .avoid = "yes",
           .meaning = "The kernel has stopped writing to a local file system",
           .basis = "The kernel, which makes a file system read-only after an error",
           .action = "Look for I/O errors in the kernel log, check the disk, and run fsck on it.",
           .is_about_use = true}),
};

constexpr size_t kMostDisks = 64;
constexpr size_t kMostMounts = 4096;
constexpr size_t kLongestPath = 120;

// Its text points into the reply.
struct Mount {
  std::string_view path;  // With the kernel's escapes, such as \040 for a space.
  std::string_view type;
  std::string_view source;
  bool is_whole = false;  // It shows the file system's root, and not one of its folders.
  bool is_mounted_read_only = false;
  bool has_turned_read_only = false;

  bool is_local() const {
    return type.starts_with("ext") || type == "xfs" || type == "btrfs" || type == "zfs";
  }
};

// "36 25 8:1 / /data rw,noatime shared:1 - ext4 /dev/sda1 ro,errors=remount-ro": see proc(5). An
// error sets only the last options, which are the file system's own.
std::vector<Mount> read_mounts(std::string_view lines) {
  std::vector<Mount> mounts;
  while (!lines.empty() && mounts.size() < kMostMounts) {
    std::string_view line = after(take_until(lines, '\n'), "mountinfo:");
    for (int skipped = 0; skipped < 3; ++skipped) take_word(line);
    Mount mount;
    mount.is_whole = take_word(line) == "/";
    mount.path = take_word(line);
    mount.is_mounted_read_only = take_word(line).starts_with("ro");
    line = after(line, " - ");
    mount.type = take_word(line);
    mount.source = take_word(line);
    mount.has_turned_read_only = trimmed(line).starts_with("ro") || contains(line, "emergency_ro");
    const bool is_snapshot = mount.type == "zfs" && contains(mount.source, "@");
    if (mount.path.starts_with('/') && !mount.source.empty() && !is_snapshot)
      mounts.push_back(mount);
  }
  // A remount by hand leaves the file system's other mounts as an error does.
  std::set<std::string_view> meant_read_only;
  for (const Mount& mount : mounts) {
    if (mount.is_whole && mount.is_mounted_read_only) meant_read_only.insert(mount.source);
  }
  for (Mount& mount : mounts) {
    if (mount.is_mounted_read_only || meant_read_only.contains(mount.source))
      mount.has_turned_read_only = false;
  }
  return mounts;
}

// The path to such a disk leads through the network mount.
const Mount* find_disk_behind_network(const std::vector<Mount>& mounts) {
  for (const Mount& outer : mounts) {
    if (outer.is_local() || outer.path == "/") continue;
    for (const Mount& inner : mounts) {
      if (!inner.is_local() || !inner.path.starts_with(outer.path)) continue;
      const std::string_view below = inner.path.substr(outer.path.size());
      if (below.empty() ? &inner < &outer : below.starts_with('/')) return &inner;
    }
  }
  return nullptr;
}

struct Space {
  double used_kib = 0;
  double available_kib = 0;
};

// By source and by path: df may pick another of a file system's mounts, and renames a source that
// ends in a UUID.
using Spaces = std::map<std::string_view, Space>;

Spaces read_spaces(std::string_view lines) {
  Spaces spaces;
  while (!lines.empty()) {
    std::string_view line = take_until(lines, '\n');
    const std::string_view source = take_word(line);
    take_word(line);
    const double used = finite_number(take_word(line)).value_or(-1);
    const double available = finite_number(take_word(line)).value_or(-1);
    take_word(line);
    if (used >= 0 && available >= 0 && used + available > 0)
      spaces[source] = spaces[trimmed(line)] = {used, available};
  }
  return spaces;
}

// Of a file system's mounts, one for writing is preferred, and then the shortest path.
std::map<std::string_view, const Mount*> disks_among(const std::vector<Mount>& mounts) {
  const auto rank = [](const Mount& one) {
    return std::pair(one.is_mounted_read_only, one.path.size());
  };
  std::map<std::string_view, const Mount*> by_source;
  for (const Mount& mount : mounts) {
    if (!mount.is_local()) continue;
    const Mount*& known = by_source[mount.source];
    if (known == nullptr || rank(mount) < rank(*known)) known = &mount;
  }
  std::map<std::string_view, const Mount*> by_path;
  for (const auto& [source, mount] : by_source) {
    const Mount*& known = by_path[mount->path.substr(0, kLongestPath)];
    known = std::max(known, mount);  // A later mount hides an earlier one.
  }
  return by_path;
}

struct Disk {
  std::string_view path;
  const Mount* mount;
  const Space* space;  // Null if it is not known.

  std::optional<double> used_percent() const {
    if (space == nullptr || mount->is_mounted_read_only) return std::nullopt;
    return std::round(space->used_kib / (space->used_kib + space->available_kib) * 1000) / 10;
  }
};

void record_disks(const Step& step, std::vector<Disk> disks) {
  if (disks.size() > kMostDisks) {
    step.remark(GPUSONDE_REMARK_NOTE, "Only the fullest 64 file systems are listed.");
    std::ranges::stable_sort(disks, std::greater(), [](const Disk& one) {
      return std::pair(one.mount->has_turned_read_only, one.used_percent());
    });
    disks.resize(kMostDisks);
  }
  for (const Disk& disk : disks) {
    const Space* space = disk.space;
    step.record(
        std::string(disk.path), "", "",
        std::array{text(disk.mount->source), text(disk.mount->type),
                   space == nullptr ? absent() : number(std::floor(space->used_kib / 1024)),
                   space == nullptr
                       ? absent()
                       : number(std::floor((space->used_kib + space->available_kib) / 1024)),
                   number_if_any(disk.used_percent()),
                   text(disk.mount->has_turned_read_only ? "yes" : "no")});
  }
}

// Empty while it waits.
std::optional<Spaces> ask_spaces(const Step& step, const std::vector<Mount>& mounts) {
  const std::string unchecked = "Not checked: the space on the disks, ";
  if (const Mount* hidden = find_disk_behind_network(mounts)) {
    step.remark(GPUSONDE_REMARK_NOTE, unchecked + "since " + excerpt(hidden->path) +
                                          " lies inside a network mount, on which df could hang.");
    return Spaces();
  }
  const auto reply = step.ask(kSpace.id);
  if (!reply) return std::nullopt;
  Spaces spaces = read_spaces(reply->out);
  if (contains(reply->err, "Input/output error")) {
    step.remark(GPUSONDE_REMARK_PROBLEM, "A disk does not answer: " + excerpt(reply->err) +
                                             ". Look for I/O errors in the kernel log.");
  } else if (spaces.empty()) {
    step.remark(GPUSONDE_REMARK_NOTE, unchecked + "which df did not tell. " + excerpt(reply->err));
  }
  return spaces;
}

void collect_disks(const Step& step) {
  const auto listing = step.ask(kResources.id);
  if (!listing || fail_unless_done(step, *listing)) return;
  const std::vector<Mount> mounts = read_mounts(listing->out);
  const auto by_path = disks_among(mounts);
  if (by_path.empty()) return step.fail(GPUSONDE_OUTCOME_SKIPPED, "no-devices", "No local disk.");
  const auto spaces = ask_spaces(step, mounts);
  if (!spaces) return;
  std::vector<Disk> disks;
  for (const auto& [path, mount] : by_path) {
    const auto space = spaces->find(spaces->contains(path) ? path : mount->source);
    // Without a line of df, it is in a folder that only root may enter, such as a container's.
    if (space == spaces->end() && !spaces->empty() && !mount->has_turned_read_only) continue;
    disks.push_back({path, mount, space == spaces->end() ? nullptr : &space->second});
  }
  record_disks(step, std::move(disks));
}

}  // namespace

gpusonde_collector disks_manifest() {
  return collector(
      {.name = "disks",
       .title = "Space and state of each local file system",
       .noun = "disk",
       .outputs = kDiskOutputs,
       .watches = kDiskWatches,
       .templates = kDiskTemplates,
       .step = step_function<collect_disks>,
       .subject = GPUSONDE_SUBJECT_DISK,
       .flags = GPUSONDE_IS_DEFAULT_IN_VIEWS | GPUSONDE_IS_ABOUT_HOST | GPUSONDE_GIVES_WAY,
       .interval_seconds = kResourcesSeconds});
}

}  // namespace linux_host
