// The host column of a table: CSV and its kin, or the aligned columns that sinfo and kubectl print.
#include <algorithm>
#include <optional>
#include <span>

#include "config/host_file.hpp"
#include "config/host_words.hpp"

namespace gpusonde {
namespace {

constexpr size_t kMostLinesAboveHeader = 20;
constexpr size_t kLongestHeader = 65536;
constexpr size_t kMostColumns = 16384;  // As in Excel.
constexpr std::string_view kTotals = "total total: sum";

struct CellRow {
  std::vector<std::string> cells;  // Without the empty ones at the end.
  std::vector<size_t> offsets;     // Of each cell in its line, if spaces separate them.
  size_t separators = 0;
  size_t next_line = 0;
  bool is_quote_open = false;
  bool has_stray_quote = false;
};

struct TableHeader {
  CellRow row;
  char separator = ',';
  size_t host_column = 0;

  const std::string& host_title() const { return row.cells[host_column]; }
};

CellRow aligned_row(const HostFile& file, size_t index) {
  CellRow row;
  row.next_line = index + 1;
  const std::string_view line = file.lines[index];
  size_t start = line.find_first_not_of(" \t");
  while (start < line.size() && line[start] != '#' && row.cells.size() < kMostColumns) {
    const size_t end = line.find_first_of(" \t", start);
    row.cells.emplace_back(line.substr(start, end - start));
    row.offsets.push_back(start);
    start = line.find_first_not_of(" \t", end);
  }
  return row;
}

// As RFC 4180: in quotes, a cell may hold separators and line breaks, and "" stands for a quote.
CellRow separated_row(const HostFile& file, size_t index, char separator) {
  CellRow row;
  row.cells.emplace_back();
  bool may_open_quote = true;
  do {
    for (const char c : file.lines[index]) {
      if (c == '"' && (row.is_quote_open || may_open_quote)) {
        row.is_quote_open = !row.is_quote_open;
        may_open_quote = true;
      } else if (c == separator && !row.is_quote_open && row.cells.size() < kMostColumns) {
        row.cells.emplace_back();
        may_open_quote = true;
      } else {
        // Two stray quotes would swallow the rows between them.
        const bool follows_lines =
            may_open_quote && row.cells.back().find('\n') != std::string::npos;
        row.has_stray_quote =
            row.has_stray_quote || (follows_lines && !row.is_quote_open && c != ' ');
        row.cells.back() += c;
        may_open_quote = may_open_quote && c == ' ';
      }
    }
    row.cells.back() += '\n';
  } while (++index < file.lines.size() && row.is_quote_open);
  row.next_line = index;
  row.separators = row.cells.size() - 1;
  for (std::string& cell : row.cells) cell = std::string(trimmed(cell));
  while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
  return row;
}

CellRow row_at(const HostFile& file, size_t index, char separator) {
  return separator == ' ' ? aligned_row(file, index) : separated_row(file, index, separator);
}

// "gpu1 gpu2"
bool lists_like_hosts(const CellRow& row) {
  const auto differ = [](const std::string& one, const std::string& next) {
    return one == next || stem_of(one) != stem_of(next);
  };
  return row.cells.size() > 1 && std::ranges::adjacent_find(row.cells, differ) == row.cells.end();
}

// A plain list has commas, tabs and spaces too, and may have a host that is named "server".
bool is_header(const TableHeader& header, std::string_view line, bool is_at_top) {
  if (header.separator == ';' || header.separator == '|') return true;
  const std::string& title = header.host_title();
  const bool is_one_title =
      is_plural_of_hosts(title) || is_like_sentence(line) || host_title_rank(line);
  if (header.separator == ' ' && is_one_title) return false;
  const std::vector<std::string>& cells = header.row.cells;
  if (!is_surely_host_title(title, true) && !is_capitalised(title) &&
      std::any_of(cells.begin(), cells.end(), is_numbered_host))
    return false;
  const auto is_another = [&](const std::string& one) {
    const bool is_no_host = header.separator != ' ' && !one.empty() && !is_like_host_list(one);
    return one != title && (is_other_title(one) || is_surely_host_title(one, false) || is_no_host);
  };
  if (std::any_of(cells.begin(), cells.end(), is_another)) return true;
  if (header.separator != ' ' && is_surely_host_title(title, false)) return true;
  return is_surely_host_title(title, is_at_top) &&
         std::none_of(cells.begin(), cells.end(), is_numbered_host);
}

// "alpha  # old; host", unlike the header "Serial #;Host".
bool is_list_with_comment(const HostFile& file, size_t index) {
  const auto is_title = [](const std::string& word) {
    return is_other_title(word) || is_surely_host_title(word, true);
  };
  return file.lines[index].find('#') != std::string_view::npos &&
         std::ranges::none_of(split(file.content(index), ",;|\t "), is_title);
}

std::optional<TableHeader> header_at(const HostFile& file, size_t index, bool is_at_top) {
  if (is_list_with_comment(file, index)) return std::nullopt;
  for (const char separator : {'\t', ';', ',', '|', ' '}) {
    TableHeader header{row_at(file, index, separator), separator};
    const std::vector<std::string>& cells = header.row.cells;
    const auto rank = [](const std::string& cell) {
      return host_title_rank(cell).value_or(SIZE_MAX);
    };
    const auto best = std::ranges::min_element(cells, {}, rank);
    if (cells.size() < 2 || !host_title_rank(*best)) continue;
    header.host_column = static_cast<size_t>(best - cells.begin());
    if (!is_header(header, file.content(index), is_at_top)) continue;
    const size_t below = file.next_content(index + 1);
    if (separator == ' ' && below < file.lines.size() && lists_like_hosts(aligned_row(file, below)))
      continue;
    if (std::ranges::count(cells, rank(*best), rank) > 1)
      file.refuse(index, "Several columns are named " + in_quotes(*best) + ". Rename all but one.");
    return header;
  }
  return std::nullopt;
}

// Unlike "H100 servers", which may stand above a header.
bool starts_with_host(std::string_view line) {
  return !is_like_sentence(line) && is_numbered_host(line.substr(0, line.find_first_of(",;|\t ")));
}

// Titles, Excel's "sep=;" and the date that `sinfo -l` prints may come before the header.
std::optional<TableHeader> find_header(const HostFile& file) {
  size_t index = file.next_content(0);
  bool is_at_top = true;
  std::optional<size_t> first_name;  // Of a line that is more like hosts than like a title.
  for (size_t above = 0; above <= kMostLinesAboveHeader && index < file.lines.size(); ++above) {
    if (file.lines[index].size() > kLongestHeader || starts_with_host(file.content(index))) break;
    const std::string_view line = file.content(index);
    if (auto header = header_at(file, index, is_at_top)) {
      if (!first_name) return header;
      file.refuse(*first_name, in_quotes(file.content(*first_name)) +
                                   " stands above a table. If it is a title, put # before it. If "
                                   "it is a host, move it into the table.");
    }
    if (!first_name && is_made_of(line, "._-,") && lower_case(line) == line) first_name = index;
    is_at_top = is_at_top && is_like_sentence(line);
    index = file.next_content(index + 1);
  }
  return std::nullopt;
}

// A cell may be empty or hold spaces, as sinfo's REASON does. Then its place in the line tells.
std::string aligned_host_cell(const TableHeader& header, const CellRow& row) {
  const size_t offset = header.row.offsets[header.host_column];
  const auto under =
      static_cast<size_t>(std::ranges::find(row.offsets, offset) - row.offsets.begin());
  const bool is_full = row.cells.size() == header.row.cells.size();
  if (is_full && under < row.cells.size() && under != header.host_column) {
    throw UserError("The host may be " + in_quotes(row.cells[under]) + " or " +
                    in_quotes(row.cells[header.host_column]) +
                    ". Separate the columns with commas.");
  }
  if (is_full || under < row.cells.size()) return row.cells[is_full ? header.host_column : under];
  const bool lacks_only_host = row.cells.size() + 1 == header.row.cells.size() &&
                               row.offsets.back() + row.cells.back().size() < offset;
  if (lacks_only_host && row.cells.size() > 1) return {};
  throw UserError("No word stands under " + in_quotes(header.host_title()) +
                  ". Align the columns, or separate them with commas.");
}

std::string host_cell(const TableHeader& header, const CellRow& row) {
  if (row.is_quote_open || row.has_stray_quote)
    throw UserError("A quote is not closed. Close it, or remove it.");
  if (header.separator == ' ') return aligned_host_cell(header, row);
  const bool is_too_long =
      row.separators > header.row.separators && row.cells.size() > header.row.cells.size();
  if (is_too_long && header.host_column > 0) {
    throw UserError(
        "The row has more cells than the header, so its host is unclear. Quote each "
        "cell that holds " +
        in_quotes({&header.separator, 1}) + ", or give each column a title.");
  }
  const auto titles_before = std::span(header.row.cells).first(header.host_column);
  if (header.separator == '\t' && row.separators < header.row.separators &&
      std::ranges::count(titles_before, "") > 0)
    throw UserError(
        "This row has fewer tabs than the header, so its host is unclear. Put exactly one tab "
        "between columns.");
  if (row.separators < header.host_column) {
    throw UserError("The row ends before the column " + in_quotes(header.host_title()) +
                    ". Complete it, or put # before it.");
  }
  if (row.cells.size() <= header.host_column) return {};
  const std::string& cell = row.cells[header.host_column];
  return std::string(trimmed(cell.substr(0, cell.find(" #"))));
}

void add_row(const HostFile& file, size_t index, const TableHeader& header, const CellRow& row) {
  const std::string cell = host_cell(header, row);
  for (size_t i = 0; cell.empty() && header.separator != ' ' && i < row.cells.size(); ++i) {
    if (i >= header.row.cells.size() || row.cells[i].empty() || is_one_of(row.cells[i], kTotals) ||
        !host_title_rank(header.row.cells[i]))
      continue;
    throw UserError(in_quotes(row.cells[i]) + " has nothing in the column " +
                    in_quotes(header.host_title()) +
                    ". Fill that in, or put '# ' before the line.");
  }
  const bool is_empty_or_rule = cell.find_first_not_of("-=:") == std::string::npos;
  if (is_empty_or_rule || cell == header.host_title() || is_one_of(cell, kTotals)) return;
  const std::vector<std::string> words = split(cell, ", \t\n");
  const bool is_list = words.size() == 1 || cell.find('[') != std::string::npos ||
                       std::all_of(words.begin(), words.end(), is_numbered_host);
  if (!is_list || parse_number(cell) || is_one_of(cell, "na none null tbd unknown")) {
    throw UserError(in_quotes(cell) + " in the column " + in_quotes(header.host_title()) +
                    " is not a host. Correct it, put # before the line, or give the column with "
                    "the hosts the title 'hostname'.");
  }
  file.add(joined(split(cell, "\n"), ","), file.origin(index));
}

// Passes over comments. "#101,gpu1" and Excel's "#N/A,gpu1" may as well be rows.
size_t next_row(const HostFile& file, size_t index, const TableHeader& header) {
  const size_t next = file.next_content(index);
  for (; index < next && header.host_column > 0 && header.separator != ' '; ++index) {
    const std::string_view line = file.lines[index];
    if (line.starts_with('#') && !line.starts_with("# ") &&
        row_at(file, index, header.separator).separators == header.row.separators)
      file.refuse(
          index,
          "This may be a row or a comment. Quote its first cell, or put a space after the #.");
  }
  return next;
}

}  // namespace

bool read_host_table(const HostFile& file) {
  const std::optional<TableHeader> header = find_header(file);
  if (!header) return false;
  for (size_t index = next_row(file, header->row.next_line, *header); index < file.lines.size();) {
    const CellRow row = row_at(file, index, header->separator);
    try {
      add_row(file, index, *header, row);
    } catch (const UserError& error) {
      file.refuse(index, error.what());
    }
    index = next_row(file, row.next_line, *header);
  }
  return true;
}

}  // namespace gpusonde
