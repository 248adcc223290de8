#pragma once

#include <stdexcept>

namespace evenkeel {

/// A failure whose message is written for the user and names its cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A full disk or quota, which may pass.
class NoRoom : public Error {
 public:
  using Error::Error;
};

/// Stored bytes that are damaged, so that trying again is of no use.
class Spoilt : public Error {
 public:
  using Error::Error;
};

}  // namespace evenkeel
