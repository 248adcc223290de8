#include "analysis/report/json.h"

#include <cmath>
#include <nlohmann/json.hpp>

namespace evenkeel {

namespace {

constexpr int kDeepestNesting = 64;

/// Empty if it is nested too deeply to be printed.
std::string withQuotedNonNumbers(std::string_view text) {
  std::string json;
  int depth = 0;
  for (bool inString = false; !text.empty();) {
    std::size_t taken = inString && text[0] == '\\' ? 2 : 1;
    bool quotes = false;
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (inString || !text.starts_with(word)) continue;
      taken = word.size();
      quotes = true;
    }
    inString = inString != (text[0] == '"');
    if (!inString)
      depth += (text[0] == '[' || text[0] == '{' ? 1 : 0) - (text[0] == ']' || text[0] == '}' ? 1 : 0);
    if (depth > kDeepestNesting) return "";
    json.append(quotes ? 1 : 0, '"').append(text.substr(0, taken)).append(quotes ? 1 : 0, '"');
    text.remove_prefix(std::min(taken, text.size()));
  }
  return json;
}

}  // namespace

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

std::vector<std::pair<std::string, Json>> Json::membersOf(std::string_view text) {
  auto parsed = nlohmann::ordered_json::parse(withQuotedNonNumbers(text), nullptr, false);
  std::vector<std::pair<std::string, Json>> members;
  if (!parsed.is_object()) return members;
  for (auto member = parsed.begin(); member != parsed.end(); ++member)
    members.emplace_back(member.key(), Json()).second.value_->content = std::move(member.value());
  return members;
}

std::optional<std::vector<Json>> Json::items() const {
  if (!value_->content.is_array()) return std::nullopt;
  std::vector<Json> all;
  for (const auto& item : value_->content) all.emplace_back().value_->content = item;
  return all;
}

std::string Json::plainText() const {
  return value_->content.is_string() ? value_->content.get<std::string>()
         : value_->content.is_null() ? ""
                                     : text();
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
