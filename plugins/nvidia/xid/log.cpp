#include "xid/log.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "plugin.hpp"
#include "smi/identity.hpp"
#include "xid/catalog.hpp"

namespace nvidia::xid {
namespace {

constexpr size_t kMostLines = 4096;  // Far more than the target is asked to send.
constexpr double kLatestSeconds = 1e12;

double take_number(std::string_view& text, char separator) {
  return finite_number(take_until(text, separator)).value_or(0);
}

// Only its order matters, so every month has 31 days.
double calendar_seconds(double year, double month, double day, std::string_view time) {
  const double hours = take_number(time, ':');
  const double minutes = take_number(time, ':');
  std::string seconds(time.substr(0, time.find_first_not_of("0123456789,.")));
  std::replace(seconds.begin(), seconds.end(), ',', '.');
  return ((((year - 1970) * 12 + month) * 31 + day) * 24 + hours) * 3600 + minutes * 60 +
         finite_number(seconds).value_or(0);
}

// "  123.456789", or "Sun Feb 23 16:24:18 2025"
double bracketed_seconds(std::string_view stamp) {
  if (const auto seconds = finite_number(stamp)) return *seconds;
  constexpr std::string_view kMonths = "JanFebMarAprMayJunJulAugSepOctNovDec";
  take_word(stamp);
  const size_t month = std::min(kMonths.find(take_word(stamp)), kMonths.size()) / 3;
  const double day = finite_number(take_word(stamp)).value_or(0);
  const std::string_view time = take_word(stamp);
  return calendar_seconds(finite_number(take_word(stamp)).value_or(0), static_cast<double>(month),
                          day, time);
}

// Removes what dmesg, the journal or /dev/kmsg put before a message. A line that goes on from the
// one before has no stamp.
std::optional<double> take_prefix(std::string_view& line) {
  std::optional<double> seconds;
  if (line.starts_with('<')) take_until(line, '>');
  const bool starts_with_digit = !line.empty() && line.front() >= '0' && line.front() <= '9';
  if (line.starts_with('[')) {
    line.remove_prefix(1);
    seconds = bracketed_seconds(take_until(line, ']'));
  } else if (starts_with_digit && line.find('T') == 10) {
    std::string_view stamp = take_word(line);
    const double year = take_number(stamp, '-');
    const double month = take_number(stamp, '-');
    const double day = take_number(stamp, 'T');
    seconds = calendar_seconds(year, month, day, stamp);
  } else if (starts_with_digit && line.find(',') < 4) {
    std::string_view fields = take_until(line, ';');
    take_until(fields, ',');
    take_until(fields, ',');
    seconds = take_number(fields, ',') / 1e6;
  }
  line = trimmed(line);
  if (line.starts_with('[') && line.find(']') < 12) take_until(line, ']');  // The caller's id.
  std::string_view rest = line;
  take_word(rest);
  if (seconds && take_word(rest) == "kernel:") line = rest;
  line = trimmed(line);
  return seconds;
}

// An Xid leaves out the function, which for a GPU is 0.
std::string address_in(std::string_view text) {
  std::string address = smi::pci_address_in(text);
  return address.empty() ? smi::pci_address_in(std::string(text) + ".0") : address;
}

Line line_without_code(Source source, std::string_view message) {
  Line line;
  line.source = source;
  line.words = message;
  return line;
}

// Empty for the further lines that repeat an SXid's code with its severity and data.
std::optional<Line> with_gravity(Line line) {
  if (line.words.starts_with("Severity ") || line.words.starts_with("Data {")) return std::nullopt;
  std::string_view rest = line.words;
  const std::string_view gravity = take_until(rest, ',');
  line.is_fatal = std::nullopt;
  if (gravity == "Non-fatal" || gravity == "Correctable") line.is_fatal = false;
  if (gravity == "Fatal" || line.words.ends_with("Shutting Down")) line.is_fatal = true;
  if (take_word(rest) == "Link") line.port = parse<unsigned>(take_word(rest));
  return line;
}

// "Xid (PCI:0000:9b:00): 119, pid=7, name=python, Timeout ..."
std::optional<Line> event_in(std::string_view message, Source source) {
  Line line;
  line.source = source;
  std::string_view rest = after(message, "Xid (");
  std::string_view place = take_until(rest, ')');
  line.address = address_in(take_word(place));
  take_until(rest, ':');
  const auto code = parse<unsigned>(take_until(rest, ','));
  if (line.address.empty() || !code) return line_without_code(Source::kUnreadable, message);
  line.code = *code;
  if (trimmed(rest).starts_with("pid=")) take_until(rest, ',');
  if (trimmed(rest).starts_with("name=")) line.program = take_until(rest, ',').substr(5, 40);
  if (line.program == "<unknown>") line.program = {};
  line.words = trimmed(rest);
  if (source == Source::kSxid) return with_gravity(std::move(line));
  line.is_fatal = !contains(line.words, "Nonfatal") || *code < 144 || *code > 150;
  return line;
}

// Any check of the driver's prints the status that made it fail. The "GPU3" before some of them is
// the driver's own count, which need not be nvidia-smi's index.
std::optional<Line> reset_required_in(std::string_view message) {
  // A mismatch quotes a version that any program can choose.
  if (!contains(message, "Reset required [NV_ERR_RESET_REQUIRED]") ||
      contains(message, "API mismatch"))
    return std::nullopt;
  Line line = line_without_code(Source::kResetRequired, message);
  line.address = smi::pci_address_in(message);
  return line;
}

class LogReader {
 public:
  void add(std::string_view line) {
    const auto stamp = take_prefix(line);
    // A stamp beyond any clock would put the cursor after all later events of this boot.
    if (stamp && std::abs(*stamp) < kLatestSeconds) seconds_ = *stamp;
    if (log.line_count++ == 0) log.first_seconds = seconds_;
    log.last_seconds = std::max(log.last_seconds, seconds_);
    if (auto event = event_of(line, stamp.has_value())) {
      event->seconds = seconds_;
      log.lines.push_back(std::move(*event));
    }
  }

  Log log;

 private:
  // Only the start of a message is the driver's: users choose words that other lines quote.
  std::optional<Line> event_of(std::string_view line, bool has_stamp) {
    std::string_view message = line;
    const std::string_view sender = take_word(message);
    message = trimmed(message);
    const bool is_driver = sender == "NVRM:";
    const bool is_switch = sender.starts_with("nvidia-nvswitch");
    if (is_driver && message.starts_with("Xid")) return event_in(message, Source::kXid);
    if (is_switch && message.starts_with("SXid")) return event_in(message, Source::kSxid);
    // Without a stamp, the line may have a prefix that we do not know.
    if ((is_driver || is_switch || !has_stamp) && contains(line, "Xid ("))
      return line_without_code(Source::kUnreadable, line);
    return is_driver ? event_without_number(message) : std::nullopt;
  }

  std::optional<Line> event_without_number(std::string_view message) {
    if (auto reset = reset_required_in(message)) return reset;
    if (message.starts_with("GPU at ")) {
      std::string_view rest = after(message, " at ");
      const std::string_view place = take_word(rest);
      const std::string address = address_in(place.substr(0, place.size() - 1));
      if (!address.empty() && smi::is_uuid(trimmed(rest)))
        log.uuids_by_address[address] = trimmed(rest);
    }
    // A card that is off the bus when the driver starts gets three lines, and no number.
    const bool names_card = message.starts_with("The NVIDIA GPU ") || message.starts_with("GPU ");
    if (names_card) named_address_ = smi::pci_address_in(message);
    const bool fell = names_card ? contains(message, "fallen off the bus")
                                 : message.starts_with("fallen off the bus");
    if (!fell || named_address_.empty()) return std::nullopt;
    Line line;
    line.address = named_address_;
    line.code = kOffTheBusXid;
    line.words = message;
    return line;
  }

  double seconds_ = 0;
  std::string named_address_;
};

}  // namespace

Log read_log(std::string_view text) {
  LogReader reader;
  while (!text.empty() && reader.log.line_count < kMostLines) {
    const std::string_view line = take_until(text, '\n');
    if (!line.empty()) reader.add(line);
  }
  return std::move(reader.log);
}

}  // namespace nvidia::xid
