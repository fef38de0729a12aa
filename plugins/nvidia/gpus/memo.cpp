// One entry a line:  fields TIME LIST BOOT-ID  or  card UUID INDEX FLAGS MODEL
#include "gpus/memo.hpp"

#include <algorithm>

#include "plugin.hpp"
#include "smi/help.hpp"
#include "smi/identity.hpp"

namespace nvidia::gpus {

Memo Memo::parse(std::string_view text) {
  Memo memo;
  memo.cards.reserve(8);
  while (!text.empty()) {
    std::string_view line = take_until(text, '\n');
    const std::string_view kind = take_until(line, ' ');
    if (kind == "fields") {
      memo.fields_time = nvidia::parse<uint32_t>(take_until(line, ' ')).value_or(0);
      const std::string_view fields = take_until(line, ' ');
      memo.fields = smi::is_field_list(fields) ? fields : "";
      memo.fields_boot_id = line;
    } else if (kind == "card") {
      Card card;
      card.uuid = take_until(line, ' ');
      card.index = nvidia::parse<unsigned>(take_until(line, ' ')).value_or(0);
      const std::string_view flags = take_until(line, ' ');
      card.had_readings = contains(flags, "1");
      card.was_absent = contains(flags, "a");
      card.model = line;
      if (smi::is_uuid(card.uuid)) memo.cards.push_back(card);
    }
  }
  return memo;
}

std::string Memo::text() const {
  std::string lines;
  if (!fields.empty()) {
    lines = "fields " + std::to_string(fields_time) + " " + fields + " " +
            std::string(fields_boot_id) + "\n";
  }
  for (const Card& card : cards) {
    // A memo must be valid text, whatever the target calls its cards.
    std::string model(card.model);
    std::replace_if(
        model.begin(), model.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
    lines += "card " + std::string(card.uuid) + " " + std::to_string(card.index) +
             (card.had_readings ? " 1" : " 0") + (card.was_absent ? "a " : " ") + model + "\n";
  }
  return lines;
}

const Card* Memo::find(std::string_view uuid) const {
  for (const Card& card : cards) {
    if (card.uuid == uuid) return &card;
  }
  return nullptr;
}

}  // namespace nvidia::gpus
