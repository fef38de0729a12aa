#include "engine/probe/step_call.hpp"

#include <algorithm>
#include <array>
#include <list>

#include "base/hash.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "engine/probe/abi.hpp"
#include "engine/probe/conventions.hpp"
#include "engine/probe/state.hpp"
#include "remote/request.hpp"

namespace gpusonde {
namespace {

using limits::kNameBytes;

constexpr size_t kMostItems = 100'000;  // Of records, findings or requests in one run.

std::string line_of(const char* text, size_t limit = limits::kMessageBytes) {
  return printable(abi::view(text), limit);
}

// In place, since copying a variant that was just built is slow.
void import_cell(const gpusonde_cell& cell, CellView& view) {
  switch (abi::number_of(cell.kind)) {
    case GPUSONDE_CELL_ABSENT: view.emplace<Absent>(); break;
    case GPUSONDE_CELL_NUMBER: view.emplace<double>(cell.number); break;
    case GPUSONDE_CELL_TEXT:
      view.emplace<std::string_view>(cell.text.data, cell.text.length);
      break;
    default: view.emplace<Unreadable>();
  }
}

Absence absence_in(uint64_t flags) {
  if ((flags & GPUSONDE_IS_GONE) == 0) return Absence::kNone;
  return (flags & GPUSONDE_IS_UNIDENTIFIED) == 0 ? Absence::kGone : Absence::kUnidentified;
}

bool has_repeated_instance(const std::vector<Record>& records) {
  std::vector<std::string_view> instances;
  instances.reserve(records.size());
  for (const Record& record : records) instances.emplace_back(record.id());
  // Any order will do, and ids differ sooner at their ends.
  std::ranges::sort(instances, [](std::string_view one, std::string_view other) {
    return std::lexicographical_compare(one.rbegin(), one.rend(), other.rbegin(), other.rend());
  });
  return std::ranges::adjacent_find(instances, is_same_name) != instances.end();
}

class Call {
 public:
  Call(const StepInput& input, RequestQueue& requests, const Memo& memo)
      : collection(empty_collection(input.plan.manifest, &input.plan.watches)),
        input_(input),
        requests_(requests),
        unpacked_(memo.is_packed ? plain_text_of(memo) : "") {
    step = {.size = sizeof(gpusonde_step),
            .host = this,
            .time = input.greeting.time.time_since_epoch().count(),
            .boot_id = input.greeting.boot_id.c_str(),
            .uptime_seconds = input.greeting.uptime_seconds,
            .memo = (memo.is_packed ? unpacked_ : memo.text).c_str(),
            .memo_version = memo.version,
            .setting = bridge<&Call::setting>,
            .watch_enabled = bridge<&Call::watch_enabled>,
            .ask = bridge<&Call::ask>,
            .needed_instance = bridge<&Call::needed_instance>,
            .needed_cell = bridge<&Call::needed_cell>,
            .record = bridge<&Call::record>,
            .finding = bridge<&Call::finding>,
            .remark = bridge<&Call::remark>,
            .keep_memo = bridge<&Call::keep_memo>,
            .fail = bridge<&Call::fail>,
            .wait_for = bridge<&Call::wait_for>,
            .fact = bridge<&Call::fact>,
            .ask_with = bridge<&Call::ask_with>,
            .takes_part = bridge<&Call::takes_part>,
            .doubt = bridge<&Call::doubt>,
            .repeats = bridge<&Call::repeats>,
            .refresh_memo = bridge<&Call::refresh_memo>};
  }

  gpusonde_step step{};
  Collection collection;
  std::optional<std::string> new_memo;
  bool is_waiting = false;
  std::vector<std::string> awaited;
  bool is_repeat = false;
  Hash inputs_hash;    // Without the memo.
  std::string misuse;  // How the collector broke the rules, if it did.

 private:
  // No exception may pass through the plugin's frames.
  template <auto Method, typename... Arguments>
  static auto bridge(const gpusonde_step* step, Arguments... arguments) noexcept
      -> std::invoke_result_t<decltype(Method), Call&, Arguments...> {
    Call& call = *static_cast<Call*>(step->host);
    try {
      return (call.*Method)(arguments...);
    } catch (const std::exception&) {
      call.misuse = "ran out of memory";
      return std::invoke_result_t<decltype(Method), Call&, Arguments...>();
    }
  }

  const char* setting(const char* name) const {
    const auto entry = input_.plan.settings.find(abi::view(name));
    return entry == input_.plan.settings.end() ? "" : entry->second.c_str();
  }

  int watch_enabled(const char* name) const {
    for (const Watch& watch : input_.plan.watches) {
      if (watch.name == abi::view(name)) return is_enabled(watch) ? 1 : 0;
    }
    return 0;
  }

  const gpusonde_reply* ask(const char* id, const char* arguments, unsigned attempt) {
    return ask_with(id, arguments, attempt, 0);
  }

  const gpusonde_reply* ask_with(const char* id, const char* arguments, unsigned attempt,
                                 unsigned flags) {
    collection.input_hash = 0;  // The reply is a further input.
    for (const Template& pattern : input_.plan.manifest->templates) {
      if (pattern.id != abi::view(id)) continue;
      if (const gpusonde_reply* known =
              requests_.ask(pattern, abi::view(arguments), attempt, GPUSONDE_ASK_PEEK))
        return known;
      if (pattern.is_active || !accepts_arguments(pattern, abi::view(arguments)) ||
          requests_.size() >= kMostItems)
        break;
      const gpusonde_reply* reply = requests_.ask(pattern, abi::view(arguments), attempt, flags);
      is_waiting = is_waiting || (reply == nullptr && (flags & GPUSONDE_ASK_PEEK) == 0);
      return reply;
    }
    misuse = "asked for " + in_quotes(abi::view(id)) + " with " + in_quotes(abi::view(arguments)) +
             ", which its manifest does not allow";
    return nullptr;
  }

  int takes_part(const char* collector) const {
    const auto is_it = [&](const CollectorPlan& plan) {
      return plan.manifest->name == abi::view(collector);
    };
    const Collection* ended = input_.so_far.find(abi::view(collector));
    const bool is_kept = ended != nullptr && ended->is_kept;
    return !is_kept && std::any_of(input_.plans.begin(), input_.plans.end(), is_it) ? 1 : 0;
  }

  int wait_for(const char* collector) {
    // One that needs the caller comes after it, whatever the caller has taken it for.
    const auto comes_first = [&](const CollectorPlan& other) {
      return other.manifest->name == abi::view(collector) &&
             std::ranges::count(other.manifest->needs, collection.manifest->name) == 0;
    };
    const bool waits = std::ranges::any_of(input_.plans, comes_first) &&
                       input_.so_far.find(abi::view(collector)) == nullptr;
    is_waiting = is_waiting || waits;
    if (waits) awaited.emplace_back(abi::view(collector));
    return waits ? 0 : 1;
  }

  const Record* needed(const char* collector, size_t n) {
    if (needed_ == nullptr || needed_->manifest->name != abi::view(collector)) {
      needed_ = input_.so_far.find(abi::view(collector));
      needed_column_.reset();
    }
    return needed_ == nullptr || n >= needed_->records.size() ? nullptr : &needed_->records[n];
  }

  const char* needed_instance(const char* collector, size_t n) {
    const Record* found = needed(collector, n);
    return found == nullptr ? nullptr : found->id().data();
  }

  const gpusonde_cell* needed_cell(const char* collector, size_t n, const char* output) {
    const Record* found = needed(collector, n);
    if (found != nullptr &&
        (!needed_column_ || found->manifest().column(*needed_column_).name != abi::view(output)))
      needed_column_ = found->manifest().index_of(abi::view(output));
    const CellView cell =
        found != nullptr && needed_column_ ? found->column(*needed_column_) : CellView(Absent());
    return &lent_cells_.emplace_back(abi::export_cell(cell));
  }

  void record(const char* instance, const char* label, const char* key, const gpusonde_cell* cells,
              size_t count) {
    const std::string_view id = abi::view(instance);
    if (id.empty() || count != collection.manifest->outputs.size() || cells == nullptr ||
        collection.records.size() >= kMostItems) {
      misuse = "gave a bad record for " + in_quotes(id);
      return;
    }
    cells_.resize(count);
    for (size_t i = 0; i < count; ++i) import_cell(abi::item_of(cells, i), cells_[i]);
    collection.add_record(id, abi::view(label), abi::view(key), cells_, input_.plan.has_rates);
  }

  void finding(const gpusonde_finding* given) {
    constexpr std::array kLevels{Level::kOk, Level::kWarning, Level::kCritical, Level::kUnknown};
    const auto plain = abi::copy_of<gpusonde_finding>(given);
    const auto is_its_watch = [&](const Watch& watch) {
      return watch.kind == WatchKind::kReported && watch.name == abi::view(plain.watch);
    };
    const unsigned level = abi::number_of(plain.level);
    if (level >= kLevels.size() || collection.findings.size() >= kMostItems ||
        (abi::view(plain.instance).empty() && level != GPUSONDE_LEVEL_UNKNOWN) ||
        std::none_of(input_.plan.watches.begin(), input_.plan.watches.end(), is_its_watch)) {
      misuse = "gave a bad finding for the watch " + in_quotes(abi::view(plain.watch));
      return;
    }
    collection.findings.push_back(
        {plain.watch, line_of(plain.instance, kNameBytes), kLevels.at(level),
         line_of(plain.message), line_of(plain.action), line_of(plain.cause, kNameBytes),
         plain.runs, (plain.flags & GPUSONDE_DRAINS_HOST) != 0, absence_in(plain.flags)});
  }

  void fact(const char* instance, gpusonde_fact_role role, const char* name, const char* label,
            const char* value) {
    if (collection.facts.size() >= kMostItems) return;
    collection.facts.add(abi::view(instance), abi::number_of(role) == GPUSONDE_FACT_USE,
                         abi::view(name), abi::view(label), abi::view(value));
  }

  void remark(gpusonde_remark kind, const char* text) {
    if (abi::number_of(kind) == GPUSONDE_REMARK_NO_DEVICES) {
      collection.finds_no_devices = true;
      return;
    }
    collection.partial = collection.partial || kind != GPUSONDE_REMARK_NOTE;
    add_remark(kind, text, Subject::host());
  }

  void doubt(gpusonde_remark kind, const char* instance, const char* text) {
    const Subject card{SubjectKind::kGpu, line_of(instance, kNameBytes)};
    if (collection.doubted.size() < kMostItems) collection.doubt(card.id);
    add_remark(kind, text, card);
  }

  void add_remark(gpusonde_remark kind, const char* text, const Subject& subject) {
    std::string line = line_of(text);
    std::vector<std::string>& notes = collection.notes;
    if (kind != GPUSONDE_REMARK_PROBLEM) {
      const bool is_new = std::find(notes.begin(), notes.end(), line) == notes.end();
      if (is_new && notes.size() < limits::kRemarks) notes.push_back(std::move(line));
      return;
    }
    for (Problem& known : collection.problems) {
      if (known.message() != line) continue;
      if (known.subject != subject) known.subject = Subject::host();  // It is about several.
      return;
    }
    if (collection.problems.size() < limits::kRemarks)
      collection.problems.push_back(Problem::remark(std::move(line), subject));
  }

  void keep_memo(const char* text) {
    new_memo = abi::view(text);
    collection.has_minor_memo_change = false;
  }

  void refresh_memo(const char* text) {
    new_memo = abi::view(text);
    collection.has_minor_memo_change = true;
  }

  int repeats(const gpusonde_bytes* inputs, size_t count) {
    inputs_hash = Hash(step.memo_version).add(step.boot_id);
    for (const gpusonde_bytes& input : std::span(inputs, count))
      inputs_hash.add({input.data, input.length});
    // Rates are written into the table, which a repeat shares.
    collection.input_hash = input_.plan.has_rates ? 0 : Hash(inputs_hash).add(step.memo).value();
    is_repeat = input_.last != nullptr && collection.input_hash != 0 &&
                input_.last->input_hash == collection.input_hash;
    return is_repeat ? 1 : 0;
  }

  void fail(gpusonde_outcome outcome, const char* reason, const char* message) {
    const auto known = static_cast<Outcome>(abi::number_of(outcome));
    if (known == Outcome::kOk) return;
    collection.failure = Problem::from_text(known > Outcome::kSkipped ? Outcome::kFailed : known,
                                            line_of(reason, 40), line_of(message));
  }

  const StepInput& input_;
  RequestQueue& requests_;
  std::string unpacked_;  // The memo, if it is packed.
  // A step mostly asks for one output of each record, so the last lookup is kept.
  const Collection* needed_ = nullptr;
  std::optional<size_t> needed_column_;
  std::list<gpusonde_cell> lent_cells_;
  std::vector<CellView> cells_;  // Of the record that is being added.
};

// Without what its watches added.
Collection repeat_of(const Collection& last) {
  Collection again = last;
  again.models = nullptr;
  again.alerts.clear();
  again.pending.clear();
  again.is_kept = false;
  return again;
}

}  // namespace

Collection broken_collection(const CollectorPlan& plan, std::string cause) {
  return empty_collection(plan.manifest, &plan.watches,
                          SharedValue(Problem{Outcome::kFailed, Reason::kUnreadable,
                                              std::move(cause), "Report this to its author."}));
}

std::optional<Collection> call_step(const StepInput& input, RequestQueue& requests,
                                    const Memo& memo, StepEffects& effects) {
  Call call(input, requests, memo);
  input.functions.step(&call.step);
  if (has_repeated_instance(call.collection.records))
    call.misuse = "gave two records for one instance";
  if (!call.misuse.empty()) {
    return broken_collection(
        input.plan, "The collector '" + input.plan.manifest->name + "' " + call.misuse + ".");
  }
  effects.awaited = std::move(call.awaited);
  if (call.is_waiting) return std::nullopt;
  const bool is_refreshed = call.collection.has_minor_memo_change;
  if (call.is_repeat) call.collection = repeat_of(*input.last);
  Collection& collection = call.collection;
  collection.has_minor_memo_change = is_refreshed;
  // A step that changes its memo has other inputs in the next run, unless it only refreshes it.
  const bool is_changed = call.new_memo && *call.new_memo != call.step.memo;
  if (is_changed && collection.input_hash != 0)
    collection.input_hash = is_refreshed ? call.inputs_hash.add(*call.new_memo).value() : 0;
  const unsigned version = input.plan.manifest->memo_version;
  if (is_changed || (call.new_memo && memo.version != version))
    effects.memo = {version, std::move(*call.new_memo)};
  if (call.is_repeat) return std::move(collection);
  if (collection.failure) {
    collection.records.clear();
    collection.table.reset();
  }
  if (collection.table) collection.table->compact();
  collection.records.shrink_to_fit();
  if (collection.manifest->goes_by_conventions) apply_conventions(collection, input.so_far);
  return std::move(collection);
}

bool call_forget(const StepInput& input, const std::string& instance, Memo& memo) {
  if (input.functions.forget == nullptr) return false;
  RequestQueue unused;
  Call call(input, unused, memo);
  const bool was_known = input.functions.forget(&call.step, instance.c_str()) != 0;
  if (call.new_memo) memo = {input.plan.manifest->memo_version, std::move(*call.new_memo)};
  return was_known;
}

}  // namespace gpusonde
