#pragma once

#include <stdexcept>

namespace evenkeel {

/// A failure whose message is written for the user and names its cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The machine is out of processes, descriptors or memory, which may pass.
class Shortage : public Error {
 public:
  using Error::Error;
};

/// A full disk or quota.
class NoRoom : public Shortage {
 public:
  using Shortage::Shortage;
};

/// Stored bytes that are damaged, so that trying again is of no use.
class Spoilt : public Error {
 public:
  using Error::Error;
};

}  // namespace evenkeel
