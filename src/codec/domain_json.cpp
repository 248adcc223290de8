#include "codec/domain_json.h"

namespace evenkeel {
namespace {

using nlohmann::json;

class ShallowReader : public nlohmann::detail::json_sax_dom_parser<json> {
 public:
  ShallowReader(json& result, std::size_t bytes) : json_sax_dom_parser(result), bytes_(bytes) {}

  // NOLINTBEGIN(readability-identifier-naming): the library looks for these names.
  bool start_object(std::size_t size) { return enter(size) && json_sax_dom_parser::start_object(size); }
  bool start_array(std::size_t size) { return enter(size) && json_sax_dom_parser::start_array(size); }
  bool end_object() { return leave() && json_sax_dom_parser::end_object(); }
  bool end_array() { return leave() && json_sax_dom_parser::end_array(); }
  // NOLINTEND(readability-identifier-naming)

 private:
  bool enter(std::size_t size) { return ++depth_ <= 32 && size <= bytes_; }
  bool leave() { return depth_-- > 0; }

  std::size_t bytes_;
  int depth_ = 0;
};

}  // namespace

json unpacked(std::string_view bytes) {
  json result;
  ShallowReader reader(result, bytes.size());
  if (!json::sax_parse(bytes, &reader, json::input_format_t::msgpack))
    throw json::other_error::create(501, "it is nested too deeply, or cut short", nullptr);
  return result;
}

}  // namespace evenkeel
