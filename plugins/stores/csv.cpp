// The store `csv`: COLLECTOR-DATE.csv, and COLLECTOR-DATE.N.csv once that is full or has other
// columns.
#include <gpusonde/manifest.hpp>
#include <gpusonde/scan.hpp>
#include <gpusonde/store.hpp>

#include <cstring>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <map>

namespace {

using namespace gpusonde::plugin;
namespace fs = std::filesystem;

constexpr std::array kCsvSettings{
    setting("folder", "file", nullptr, "Where the files go"),
    setting("max-mib", "count", "100",
            "Start a new file when the current one reaches this many MiB"),
};

// A spreadsheet would run a cell that begins like a formula, and may split one at a semicolon.
std::string quoted_cell(std::string_view text) {
  std::string cell;
  if (trimmed(text).find_first_of("=+-@") == 0) cell = "'";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c == ';' ? ',' : c);
  return cell.find_first_of(",\"") == std::string::npos ? cell : '"' + cell + '"';
}

std::string utc_text(int64_t seconds) {
  const time_t time = seconds;
  std::tm parts{};
  std::array<char, 40> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%FT%TZ", gmtime_r(&time, &parts))};
}

std::string head_of(const gpusonde_store_sample& sample) {
  std::string head = "time,host,instance";
  for (const gpusonde_output* output : std::span(sample.outputs, sample.output_count))
    head.append(",").append(output->name);
  return head + '\n';
}

void add_rows(const gpusonde_store_sample& sample, std::string& rows) {
  const std::string start = utc_text(sample.time) + ',' + quoted_cell(sample.host) + ',';
  for (const gpusonde_store_record* record : std::span(sample.records, sample.record_count)) {
    rows.append(start).append(quoted_cell(record->instance));
    for (const gpusonde_cell* cell : std::span(record->cells, sample.output_count)) {
      rows += ',';
      if (cell->kind == GPUSONDE_CELL_NUMBER) rows += number_text(cell->number);
      if (cell->kind == GPUSONDE_CELL_TEXT)
        rows += quoted_cell({cell->text.data, cell->text.length});
    }
    rows += '\n';
  }
}

// A file whose last row was cut short by a crash is left as it is.
bool can_go_on(const fs::path& file, const std::string& head) {
  std::ifstream in(file, std::ios::binary);
  std::string start(head.size(), '\0');
  in.read(start.data(), static_cast<std::streamsize>(start.size()));
  return start == head && in.seekg(-1, std::ios::end).get() == '\n';
}

class CsvStore {
 public:
  explicit CsvStore(const gpusonde_store_call& call)
      : folder_(call.setting(&call, "folder")),
        most_bytes_(parse<uintmax_t>(call.setting(&call, "max-mib")).value_or(0) << 20U) {
    if (most_bytes_ == 0) throw std::runtime_error("max-mib must be 1 or more.");
    if (std::error_code ignored; fs::is_regular_file(folder_, ignored))
      throw std::runtime_error("Its setting 'folder' names a file. Name a folder instead.");
  }

  // All or nothing, so that a retry doubles no row.
  void write(Samples samples) const {
    std::map<std::pair<std::string, std::string>, std::string>
        rows;  // By the file's stem and head.
    for (const gpusonde_store_sample* sample : samples)
      add_rows(*sample, rows[{sample->collector + ('-' + utc_text(sample->time).substr(0, 10)),
                              head_of(*sample)}]);
    fs::create_directories(folder_);
    std::map<fs::path, uintmax_t> sizes_before;
    try {
      for (const auto& [key, text] : rows) {
        const auto [file, size] = file_for(key.first, key.second);
        sizes_before.emplace(file, size);
        std::ofstream out(file, std::ios::binary | std::ios::app);
        if (!(out << (size == 0 ? key.second : "") << text << std::flush))
          throw fs::filesystem_error("cannot write", file, {errno, std::generic_category()});
      }
    } catch (const fs::filesystem_error&) {
      std::error_code ignored;
      for (const auto& [file, size] : sizes_before) fs::resize_file(file, size, ignored);
      throw;
    }
  }

 private:
  // With its size.
  std::pair<fs::path, uintmax_t> file_for(const std::string& stem, const std::string& head) const {
    for (unsigned number = 0;; ++number) {
      const fs::path file =
          folder_ / (stem + (number == 0 ? "" : '.' + std::to_string(number)) + ".csv");
      const uintmax_t size = fs::exists(file) ? fs::file_size(file) : 0;
      if (size == 0 || (size < most_bytes_ && can_go_on(file, head))) return {file, size};
    }
  }

  fs::path folder_;
  uintmax_t most_bytes_;
};

}  // namespace

const gpusonde_store* gpusonde_store_entry() {
  static const gpusonde_store kStore = store<CsvStore>(kCsvSettings);
  return &kStore;
}
