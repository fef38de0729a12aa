#include "output/views/resources.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "model/resources.hpp"
#include "output/formats/grid.hpp"

namespace gpusonde::views {
namespace {

// "3.4T" or "912G"
std::string size_text(double mebibytes) {
  const double gibibytes = mebibytes / 1024;
  if (gibibytes >= 1000) return fmt::format("{:.1f}T", gibibytes / 1024);
  return fmt::format("{:.{}f}G", gibibytes, gibibytes < 10 ? 1 : 0);
}

std::string use_text(const Resource& resource, const Style& style) {
  const std::string text = resource.total_mib ? percent_text(resource.used_percent()) + " of " +
                                                    size_text(*resource.total_mib)
                                              : "-";
  return resource.level == Level::kOk ? text : style.paint(resource.level, text + "!");
}

}  // namespace

std::vector<std::string> resource_lines(const Results& results, const Style& style) {
  Grid grid("lrl");
  grid.add({"HOST", "RAM", "DISKS"});
  for (const Result* result : results) {
    Resources resources = resources_of(*result);
    // The fullest first, since the line may be cut.
    std::ranges::stable_sort(resources.disks, std::greater(), [](const Resource& one) {
      return std::pair(one.level, one.used_percent());
    });
    std::vector<std::string> disks;
    disks.reserve(resources.disks.size());
    for (const Resource& disk : resources.disks)
      disks.push_back(disk.name + " " + use_text(disk, style));
    grid.add({result->host, resources.ram ? use_text(*resources.ram, style) : "-",
              disks.empty() ? "-" : joined(disks, ", ")});
  }
  grid.fit(style.width, {2, 0});
  std::vector<std::string> lines = grid.lines();
  lines.front() = style.bold(lines.front());
  return lines;
}

}  // namespace gpusonde::views
