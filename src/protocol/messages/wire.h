#pragma once

#include <string>
#include <string_view>

/// The bytes of messages. A `Set` is one of the variants that the other headers here name.
namespace evenkeel::message {

template <class Set>
std::string encode(const Set& message);
/// Throws an Error if the bytes are damaged, from another version, or of another set.
template <class Set>
Set decode(std::string_view bytes);

/// Whether a connection that starts with this message is an agent's, and not a command's.
bool opensAgentSession(std::string_view bytes);

}  // namespace evenkeel::message
