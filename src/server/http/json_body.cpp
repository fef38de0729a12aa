#include "server/http/json_body.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpusonde::server {

Json body_of(const Call& call) {
  if (!lower_case(call.request.header("content-type")).starts_with("application/json")) {
    throw UserError("Send JSON, with 'Content-Type: application/json'.");
  }
  const auto limit_depth = [](int depth, Json::parse_event_t, Json&) {
    if (depth > 4) throw UserError("The body is nested too deeply.");
    return true;
  };
  Json body = Json::parse(call.request.body, limit_depth, false);
  if (body.is_discarded()) throw UserError("The body is not valid JSON.");
  return body;
}

Json fields_of(const Call& call, const std::vector<std::string>& known) {
  Json body = body_of(call);
  if (!body.is_object()) throw UserError("Send an object with " + joined(known, ", ") + ".");
  for (const auto& field : body.items()) {
    if (std::ranges::count(known, field.key()) == 0)
      throw UserError("There is no field " + in_quotes(field.key()) +
                      ". There are: " + joined(known, ", ") + ".");
  }
  return body;
}

std::string text_field(const Json& body, const char* name, size_t limit) {
  if (!body.value(name, Json("")).is_string())
    throw UserError("The field " + in_quotes(name) + " must be text.");
  return printable(trimmed(body.value(name, "")), limit);
}

std::string author_of(const Call& call, const Json& body) {
  return call.caller.author(text_field(body, "by", 64));
}

}  // namespace gpusonde::server
