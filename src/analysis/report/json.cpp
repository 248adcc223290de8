#include "analysis/report/json.h"

#include <cmath>
#include <nlohmann/json.hpp>

namespace evenkeel {

struct Json::Value {  // NOLINT(bugprone-exception-escape): the library's destructor allocates.
  nlohmann::ordered_json content;
};

Json::Json() : value_(std::make_shared<Value>()) {}
Json::Json(bool value) : Json() { value_->content = value; }
Json::Json(double value) : Json() { value_->content = value; }
Json::Json(std::int64_t value) : Json() { value_->content = value; }
Json::Json(std::string_view text) : Json() { value_->content = text; }
Json::Json(Seconds time) : Json(std::round(time.count() * 1e6) / 1e6) {}

Json Json::object(std::initializer_list<Field> fields) {
  Json result;
  for (const Field& field : fields) result.set(field.name, field.value);
  return result;
}

Json Json::array() {
  Json result;
  result.value_->content = nlohmann::ordered_json::array();
  return result;
}

Json& Json::set(const std::string& name, const Json& value) {
  value_->content[name] = std::move(value.value_->content);
  return *this;
}

void Json::add(const Json& value) { value_->content.push_back(std::move(value.value_->content)); }

std::string Json::text() const {
  return value_->content.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace evenkeel
