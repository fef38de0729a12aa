// The parsers of what a target sends, each by itself.
#include <array>
#include <cmath>

#include "base/text.hpp"
#include "health/sections.hpp"
#include "invariants.hpp"
#include "inventory/matrix.hpp"
#include "nvlink/reading.hpp"
#include "processes/listing.hpp"
#include "remote/runner_frames.hpp"
#include "smi/bus.hpp"
#include "smi/help.hpp"
#include "smi/identity.hpp"
#include "smi/links.hpp"
#include "smi/placeholder.hpp"
#include "smi/roll_call.hpp"
#include "smi/table.hpp"
#include "targets.hpp"
#include "xid/log.hpp"

namespace gpusonde::fuzz {
namespace {

void require_within(std::string_view input, std::string_view part) {
  require(part.empty() || (part.data() >= input.data() &&
                           part.data() + part.size() <= input.data() + input.size()),
          "parsed text points into the reply");
}

void require_finite(std::optional<double> number) {
  require(!number || std::isfinite(*number), "a parsed number is finite");
}

void require_address(const std::string& address) {
  require(address.empty() || nvidia::smi::pci_address_in(address) == address,
          "an address is written as in sysfs", address);
}

struct Framed {
  std::optional<std::string> boot_id;
  std::vector<Reply> replies;

  bool operator==(const Framed&) const = default;
};

Framed frames_in(std::array<std::string_view, 2> streams, size_t piece_bytes) {
  RunnerFrames frames;
  Framed framed;
  for (size_t turn = 0; !streams[0].empty() || !streams[1].empty(); ++turn) {
    std::string_view& stream = streams.at(turn % 2);
    frames.add(stream.substr(0, piece_bytes), turn % 2 == 1);
    stream.remove_prefix(std::min(piece_bytes, stream.size()));
    if (!framed.boot_id) {
      const auto hello = frames.take_hello();
      if (!hello) continue;
      require_clean_text(hello->boot_id, "a boot id");
      require_finite(hello->uptime_seconds);
      framed.boot_id = hello->boot_id;
    }
    const auto marker = [&] { return "0123456789abcde" + std::to_string(framed.replies.size()); };
    while (auto reply = frames.take_reply(marker())) framed.replies.push_back(std::move(*reply));
    require(frames.running_process(marker()).value_or(0) >= 0, "a process id is not negative");
  }
  require(frames.leftover().size() <= frames.size() + 1, "the leftover is of what came");
  return framed;
}

}  // namespace

// The first line names the fields.
void read_csv_and_help(std::string_view input) {
  for (const std::string_view field : nvidia::smi::listed_fields(input))
    require_within(input, field);

  std::string_view rows = input;
  nvidia::smi::Table table("index,uuid," + std::string(nvidia::take_until(rows, '\n')));
  const nvidia::Reply reply{GPUSONDE_REPLY_DONE, static_cast<int>(input.size() % 256), rows, ""};
  table.add(reply);
  for (const nvidia::smi::Table::Row& row : table.rows) {
    for (const std::string_view cell : table.cells(row)) {
      require_within(input, cell);
      nvidia::smi::placeholder_in(cell);
    }
  }
  for (const nvidia::smi::Complaint& one : table.complaints) require_address(one.address);

  for (const nvidia::processes::Use& use : nvidia::processes::read_listing(reply).uses) {
    require(nvidia::smi::is_uuid(use.gpu), "a process is on a card", use.gpu);
    require_within(input, use.program);
    require_finite(use.memory_mib);
  }
  std::map<unsigned, nvidia::Owner> owners;
  nvidia::add_owners(rows, owners);
  for (const auto& [pid, owner] : owners) {
    require_within(input, owner.user);
    require_finite(owner.age_seconds);
  }
}

void read_kernel_log(std::string_view input) {
  const nvidia::xid::Log log = nvidia::xid::read_log(input);
  require(log.lines.size() <= log.line_count, "each event has a line");
  require_finite(log.first_seconds);
  require_finite(log.last_seconds);
  for (const nvidia::xid::Line& line : log.lines) {
    require_finite(line.seconds);
    require_address(line.address);
    require_within(input, line.program);
    require_within(input, line.words);
  }
  for (const auto& [address, uuid] : log.uuids_by_address)
    require(nvidia::smi::is_uuid(uuid), "the log names cards by UUID", uuid);
}

void read_topology(std::string_view input) {
  nvidia::inventory::read_matrix(input);
  for (const auto& one :
       nvidia::smi::read_roll_call({GPUSONDE_REPLY_DONE, 0, input, ""}).complaints)
    require_address(one.address);
  for (const auto& [address, section] : nvidia::health::read_sections(input)) {
    require_address(address);
    if (const auto pending = section.remap_text("Pending"); pending != "[listed twice]")
      require_within(input, pending);
  }
  std::vector<nvidia::smi::LinkSection> sections;
  nvidia::smi::add_link_sections(input, sections);
  for (const nvidia::smi::LinkSection& section : sections) {
    require_within(input, section.model);
    require_clean_text(nvidia::smi::ends_of(section), "the ends of links");
  }
  for (const nvidia::nvlink::CardLinks& card : nvidia::nvlink::read_cards(sections)) {
    for (const auto& [number, link] : card.links) {
      require(number < nvidia::smi::kMostLinks, "a link's number is bounded");
      require_finite(link.speed_gb_per_second);
      for (const std::optional<double>& errors : link.errors) require_finite(errors);
    }
  }
  for (const auto& [address, device] : nvidia::smi::read_bus(input)) {
    require_address(address);
    require_within(input, device.driver);
    require_finite(device.corrected_errors);
  }
  for (const auto& [address, uuid] : nvidia::smi::uuids_by_address(input)) require_address(address);
}

// The standard output, a zero byte, and the standard error.
void read_frames(std::string_view input) {
  const size_t zero = std::min(input.find('\0'), input.size());
  const std::array streams{input.substr(0, zero), input.substr(std::min(zero + 1, input.size()))};
  require(frames_in(streams, input.size()) == frames_in(streams, 1 + input.size() % 23),
          "frames are the same however the bytes arrive");
}

}  // namespace gpusonde::fuzz
