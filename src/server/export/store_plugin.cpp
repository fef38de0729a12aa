#include "server/export/store_plugin.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <deque>
#include <filesystem>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "config/value.hpp"
#include "engine/probe/abi.hpp"
#include "engine/probe/plugins.hpp"

namespace gpusonde::exporting {
namespace {

constexpr std::string_view kStorePrefix = "store:";

// Structs with the array of pointers to them that the ABI asks for.
template <typename Struct>
struct Array {
  std::deque<Struct> items;
  std::vector<const Struct*> pointers;

  void add(const Struct& item) { pointers.push_back(&items.emplace_back(item)); }
};

// A collection as a plugin sees it. Its text points into the result.
class SampleView {
 public:
  SampleView(const Result& result, const Collection& collection) {
    const Manifest& manifest = *collection.manifest;
    const size_t width = collection.table->column_count();
    for (const auto& [name, value] : result.labels)
      labels_.insert(labels_.end(), {name.c_str(), value.c_str()});
    labels_.push_back(nullptr);
    for (size_t i = 0; i < width; ++i) {
      const Output& one = manifest.column(i);
      outputs_.add({sizeof(gpusonde_output), one.name.c_str(), one.label.c_str(),
                    one.unit.empty() ? nullptr : one.unit.c_str(),
                    static_cast<gpusonde_output_kind>(one.kind), nullptr, nullptr,
                    static_cast<gpusonde_role>(one.role), 0});
    }
    cells_.pointers.reserve(width * collection.records.size());  // The records point into it.
    for (const Record& record : collection.records) {
      records_.add({sizeof(gpusonde_store_record), record.id().data(),
                    cells_.pointers.data() + cells_.pointers.size()});
      for (size_t i = 0; i < width; ++i) cells_.add(abi::export_cell(record.column(i)));
    }
    sample = {sizeof(gpusonde_store_sample),
              result.time.time_since_epoch().count(),
              result.host.c_str(),
              labels_.data(),
              manifest.name.c_str(),
              outputs_.pointers.data(),
              width,
              records_.pointers.data(),
              records_.pointers.size()};
  }

  gpusonde_store_sample sample{};

 private:
  std::vector<const char*> labels_;
  Array<gpusonde_output> outputs_;
  Array<gpusonde_cell> cells_;
  Array<gpusonde_store_record> records_;
};

std::string value_of(const gpusonde_setting& declared, const Value& value) {
  const std::string_view type = abi::view(declared.type);
  if (type == "file" && value.text().empty()) value.refuse("a path");
  if (type == "file") return std::filesystem::absolute(value.file());
  return type == "count" ? std::to_string(value.integer(0, INT32_MAX)) : value.text();
}

}  // namespace

StorePlugin::StorePlugin(StoreSettings settings) : settings_(std::move(settings)) {
  call_ = {sizeof(gpusonde_store_call), this,
           [](const gpusonde_store_call* call, const char* name) noexcept {
             const auto& values = static_cast<StorePlugin*>(call->host)->values_;
             const auto found = values.find(abi::view(name));
             return found == values.end() ? "" : found->second.c_str();
           },
           [](const gpusonde_store_call* call, const char* message) noexcept {
             static_cast<StorePlugin*>(call->host)->explanation_ =
                 printable(abi::view(message), limits::kMessageBytes);
           }};
  load();
  take_settings();
  instance_ = functions_.open(&call_);
  if (instance_ == nullptr)
    throw UserError("The store at " + settings_.origin + " cannot be used. " + explanation_);
}

StorePlugin::~StorePlugin() {
  functions_.close(instance_);
}

// A module stays loaded, since the thread of an earlier instance may still be in it.
void StorePlugin::load() {
  const std::string& kind = settings_.kind;
  const auto refuse = [&](const std::string& why) {
    return UserError("The store at " + settings_.origin + " cannot use " + in_quotes(kind) + ": " +
                     why + ".");
  };
  const bool is_shipped = is_made_of(kind, "-_");
  const std::filesystem::path path =
      is_shipped ? plugin_directory() + "/stores/" + kind + ".so" : kind;
  std::error_code ignored;
  if (is_shipped && !exists(path, ignored))
    throw refuse("the kind is csv, influx or the path of a plugin");
  void* module = dlopen(absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (module == nullptr) throw refuse(printable(abi::view(dlerror()), 300));
  const auto entry =
      reinterpret_cast<decltype(&gpusonde_store_entry)>(dlsym(module, "gpusonde_store_entry"));
  const gpusonde_store* offered = entry == nullptr ? nullptr : entry();
  if (offered == nullptr)
    throw refuse("it has no gpusonde_store_entry(), so it is no store plugin");
  functions_ = abi::copy_of<gpusonde_store>(offered);
  if (functions_.abi_version != GPUSONDE_STORE_ABI_VERSION)
    throw refuse(
        "it was built for another version of the store ABI. Build it against this release's "
        "headers");
  if (functions_.open == nullptr || functions_.write == nullptr || functions_.close == nullptr)
    throw refuse("it lacks open(), write() or close()");
}

void StorePlugin::take_settings() {
  const auto declared = abi::copies_of(functions_.settings, functions_.setting_count);
  std::vector<std::string> paths;
  for (const SettingHelp& common : describe_store_settings()) paths.push_back(common.path);
  for (const gpusonde_setting& one : declared)
    paths.push_back(std::string(kStorePrefix).append(abi::view(one.name)));
  for (const auto& [path, setting] : settings_.own.entries()) {
    if (std::ranges::count(paths, path) > 0) continue;
    throw UserError("There is no setting " + in_quotes(path) + " (from " + setting.origin +
                    "). This store has " + joined(paths, ", ") + ".");
  }
  for (const gpusonde_setting& one : declared) {
    const std::string name(abi::view(one.name));
    const std::string path = std::string(kStorePrefix) + name;
    const Setting* given = settings_.own.find(path);
    if (given == nullptr && one.fallback == nullptr)
      throw UserError("The store at " + settings_.origin + " needs the setting " + in_quotes(name) +
                      ": " + printable(abi::view(one.help), 200) + ".");
    values_[name] = given == nullptr ? one.fallback : value_of(one, Value(path, *given));
  }
}

bool StorePlugin::takes(const Collection& collection) const {
  const std::vector<std::string>& named = settings_.collectors;
  return !collection.is_kept && !collection.records.empty() &&
         (named.empty() || std::ranges::count(named, collection.manifest->name) > 0);
}

gpusonde_store_outcome StorePlugin::write(const Runs& runs) {
  std::deque<SampleView> views;
  std::vector<const gpusonde_store_sample*> samples;
  for (const auto& result : runs) {
    for (const Collection& one : result->collections) {
      if (takes(one)) samples.push_back(&views.emplace_back(*result, one).sample);
    }
  }
  explanation_.clear();
  if (samples.empty()) return GPUSONDE_STORE_WRITTEN;
  const unsigned outcome =
      abi::number_of(functions_.write(instance_, &call_, samples.data(), samples.size()));
  return outcome <= GPUSONDE_STORE_REJECTED ? static_cast<gpusonde_store_outcome>(outcome)
                                            : GPUSONDE_STORE_REJECTED;
}

}  // namespace gpusonde::exporting
