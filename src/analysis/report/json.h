#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/domain/units.h"

namespace evenkeel {

/// A JSON value for --json, behind a header that is cheap to compile. Invalid UTF-8 becomes U+FFFD.
class Json {
 public:
  struct Field;

  // NOLINTBEGIN(google-explicit-constructor): values convert, so that documents read as literals.
  Json();
  Json(bool value);
  Json(double value);
  Json(std::int64_t value);
  Json(std::string_view text);
  Json(const std::string& text) : Json(std::string_view(text)) {}
  Json(const char* text) : Json(std::string_view(text)) {}
  /// To the microsecond.
  Json(Seconds time);
  template <class Integer>
  Json(Integer value) requires std::is_integral_v<Integer> : Json(static_cast<std::int64_t>(value)) {}
  template <class Tag, class Number>
  Json(Quantity<Tag, Number> quantity) : Json(quantity.value) {}
  template <class Item>
  Json(const std::optional<Item>& value) : Json(value ? Json(*value) : Json()) {}
  template <class Item>
  Json(const std::vector<Item>& values) : Json(array()) {
    for (const Item& value : values) add(value);
  }
  // NOLINTEND(google-explicit-constructor)

  static Json object(std::initializer_list<Field> fields);
  static Json array();
  /// Those of a JSON object, in their order; none for any other text. Python's NaN and Infinity become text.
  static std::vector<std::pair<std::string, Json>> membersOf(std::string_view text);
  /// Empty unless it is a list.
  [[nodiscard]] std::optional<std::vector<Json>> items() const;

  /// Both take over `value`'s content.
  Json& set(const std::string& name, const Json& value);
  void add(const Json& value);

  [[nodiscard]] std::string text() const;
  /// A string without its quotes, nothing for null, and otherwise text().
  [[nodiscard]] std::string plainText() const;

 private:
  struct Value;
  std::shared_ptr<Value> value_;
};

struct Json::Field {
  const char* name;
  Json value;
};

}  // namespace evenkeel
