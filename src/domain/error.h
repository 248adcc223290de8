#pragma once

#include <stdexcept>

namespace evenkeel {

/// A failure whose message is written for the user and names its cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace evenkeel
