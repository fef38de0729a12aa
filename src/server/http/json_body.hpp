// The body of a request. Everything here throws UserError.
#pragma once

#include "output/formats/json_value.hpp"
#include "server/http/routes.hpp"

namespace gpusonde::server {

Json body_of(const Call& call);
// An object that has no other fields.
Json fields_of(const Call& call, const std::vector<std::string>& known);
// Empty if it is not there.
std::string text_field(const Json& body, const char* name, size_t limit);
std::string author_of(const Call& call, const Json& body);

}  // namespace gpusonde::server
