#include "record/codec/packing.h"

namespace evenkeel {
namespace {

class DepthGauge : public msgpack::null_visitor {
 public:
  // NOLINTBEGIN(readability-identifier-naming): the library looks for these names.
  bool start_array(std::uint32_t /*size*/) { return ++depth_ <= kDeepest; }
  bool start_map(std::uint32_t /*size*/) { return ++depth_ <= kDeepest; }
  bool end_array() { return depth_-- > 0; }
  bool end_map() { return depth_-- > 0; }
  // NOLINTEND(readability-identifier-naming)

 private:
  static constexpr int kDeepest = 32;
  int depth_ = 0;
};

}  // namespace

bool readPacked(std::string_view bytes, const std::function<void(const msgpack::object&)>& read) {
  // The library sets room aside for as many items as a list claims, so the claims are checked first.
  DepthGauge gauge;
  std::size_t used = 0;
  const auto leaveTextInPlace = [](msgpack::type::object_type, std::size_t, void*) { return true; };
  try {
    if (!msgpack::parse(bytes.data(), bytes.size(), used, gauge) || used != bytes.size()) return false;
    read(msgpack::unpack(bytes.data(), bytes.size(), leaveTextInPlace).get());
    return true;
  } catch (const msgpack::unpack_error&) {
    return false;
  } catch (const msgpack::type_error&) {
    return false;
  }
}

std::span<const msgpack::object> itemsOf(const msgpack::object& in, std::size_t least) {
  if (in.type != msgpack::type::ARRAY || in.via.array.size < least) throw msgpack::type_error();
  return {in.via.array.ptr, in.via.array.size};
}

}  // namespace evenkeel
