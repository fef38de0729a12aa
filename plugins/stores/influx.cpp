// The store `influx`: InfluxDB's line protocol over HTTP, one request for each batch.
#include <curl/curl.h>
#include <gpusonde/manifest.hpp>
#include <gpusonde/scan.hpp>
#include <gpusonde/store.hpp>

#include <algorithm>
#include <fstream>
#include <memory>

namespace {

using namespace gpusonde::plugin;

constexpr std::array kInfluxSettings{
    setting("url", "text", nullptr, "The whole address to write to"),
    setting("token-file", "file", "", "Holds the token, or USER:PASSWORD for InfluxDB 1"),
};

constexpr long kTimeoutSeconds = 20;
constexpr size_t kMostAnswerBytes = 300;

// The protocol has no way to write a backslash at the end of a tag.
void add_tag(std::string_view name, std::string_view value, std::string& line) {
  if (value.empty()) return;
  for (const auto& [lead, text] : {std::pair(',', name), std::pair('=', value)}) {
    line += lead;
    for (const char c : text)
      line.append(c == ',' || c == '=' || c == ' ' ? "\\" : "") += c == '\\' ? '/' : c;
  }
}

// InfluxDB refuses a field that changes its type, so the output's kind decides that.
void add_field(const gpusonde_output& output, const gpusonde_cell& cell, std::string& fields) {
  const bool is_number = cell.kind == GPUSONDE_CELL_NUMBER;
  const bool is_text_field = output.kind >= GPUSONDE_OUTPUT_STATE;
  if (!is_number && (cell.kind != GPUSONDE_CELL_TEXT || !is_text_field)) return;
  std::string name = output.name;
  std::ranges::replace(name, '-', '_');
  fields.append(fields.empty() ? " " : ",").append(name == "time" ? "time_" : name) += '=';
  const std::string value =
      is_number ? number_text(cell.number) : std::string(cell.text.data, cell.text.length);
  if (!is_text_field) return static_cast<void>(fields += value);
  fields += '"';
  for (const char c : value) fields.append(c == '"' || c == '\\' ? "\\" : "") += c;
  fields += '"';
}

void add_lines(const gpusonde_store_sample& sample, std::string& lines) {
  std::string start = std::string("gpusonde_raw_") + sample.collector;
  std::ranges::replace(start, '-', '_');
  add_tag("host", sample.host, start);
  for (const char* const* label = sample.labels; *label != nullptr; label += 2) {
    const std::string name = label[0];
    const bool is_taken = name == "host" || name == "id" || name == "time" || name.starts_with('_');
    add_tag(is_taken ? "label_" + name : name, label[1], start);
  }
  for (const gpusonde_store_record* record : std::span(sample.records, sample.record_count)) {
    std::string fields;
    for (size_t i = 0; i < sample.output_count; ++i)
      add_field(*sample.outputs[i], *record->cells[i], fields);
    if (fields.empty()) continue;
    add_tag("id", record->instance, lines += start);
    lines.append(fields).append(" ").append(std::to_string(sample.time)).append("000000000\n");
  }
}

size_t keep_start(char* data, size_t /*one*/, size_t length, void* answer) {
  std::string& text = *static_cast<std::string*>(answer);
  text.append(data, std::min(length, kMostAnswerBytes - text.size()));
  return length;
}

std::string read_token(const std::string& path) {
  std::string line;
  if (!path.empty() && (!std::getline(std::ifstream(path), line) || trimmed(line).empty()))
    throw std::runtime_error("Cannot read a token in '" + path + "'.");
  const std::string_view token =
      trimmed(std::string_view(line).substr(line.starts_with("\xEF\xBB\xBF") ? 3 : 0));
  if (!std::ranges::all_of(token, [](char c) { return c >= ' ' && c <= '~'; }))
    throw std::runtime_error("The token in '" + path +
                             "' is not plain text. Save the file as UTF-8.");
  return std::string(token);
}

class InfluxStore {
 public:
  explicit InfluxStore(const gpusonde_store_call& call) {
    const std::string url = call.setting(&call, "url");
    const bool is_http = url.starts_with("http://") || url.starts_with("https://");
    const bool names_place =
        contains(after(url, "/write?"), contains(url, "/api/v2/") ? "bucket=" : "db=");
    if (!is_http || !names_place || contains(url, "precision=") || contains(url, " ")) {
      throw std::runtime_error(
          "Its url must be such as http://HOST:8086/write?db=NAME or "
          "http://HOST:8086/api/v2/write?org=ORG&bucket=NAME, without a precision.");
    }
    if (!curl_) throw std::bad_alloc();
    if (const std::string token = read_token(call.setting(&call, "token-file")); !token.empty())
      headers_.reset(curl_slist_append(nullptr, ("Authorization: Token " + token).c_str()));
    curl_easy_setopt(curl_.get(), CURLOPT_URL, url.c_str());
    curl_easy_setopt(curl_.get(), CURLOPT_HTTPHEADER, headers_.get());
    curl_easy_setopt(curl_.get(), CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl_.get(), CURLOPT_TIMEOUT, kTimeoutSeconds);
    curl_easy_setopt(curl_.get(), CURLOPT_WRITEFUNCTION, keep_start);
  }

  // A point that is written twice replaces itself, so a retry does no harm.
  void write(Samples samples) {
    std::string lines;
    for (const gpusonde_store_sample* sample : samples) add_lines(*sample, lines);
    if (lines.empty()) return;
    std::string answer;
    curl_easy_setopt(curl_.get(), CURLOPT_WRITEDATA, &answer);
    curl_easy_setopt(curl_.get(), CURLOPT_POSTFIELDS, lines.c_str());
    if (const CURLcode code = curl_easy_perform(curl_.get()); code != CURLE_OK)
      throw std::runtime_error(std::string(curl_easy_strerror(code)) + ".");
    long status = 0;
    curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &status);
    if (status / 100 == 2) return;
    const std::string words =
        "InfluxDB answered " + std::to_string(status) + ": " + excerpt(answer);
    // Only what is about the lines cannot be mended, unlike a missing database or a wrong token.
    const bool is_about_lines = contains(answer, "partial write") || contains(answer, "pars");
    if ((status == 400 && is_about_lines) || status == 413 || status == 422) throw Rejected(words);
    throw std::runtime_error(words);
  }

 private:
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_{nullptr, curl_slist_free_all};
  std::unique_ptr<CURL, void (*)(CURL*)> curl_{curl_easy_init(), curl_easy_cleanup};
};

}  // namespace

const gpusonde_store* gpusonde_store_entry() {
  static const gpusonde_store kStore = store<InfluxStore>(kInfluxSettings);
  return &kStore;
}
