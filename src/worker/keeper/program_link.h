#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/domain/units.h"
#include "base/system/files.h"
#include "record/portable/control.h"

namespace evenkeel {

/// The keeper's end of portable/control.h.
class ProgramLink {
 public:
  struct Packet {
    char type = 0;
    std::string_view content;  ///< Valid until the next is received.
  };

  ProgramLink();

  /// What the job is to inherit, and the value of EVENKEEL_CONTROL. Call started() once it has.
  [[nodiscard]] std::vector<int> passed() const { return {theirs_.get(), pageFile_.get()}; }
  [[nodiscard]] static std::string variable(int out, int err, ControlStart start);
  void started() { theirs_ = {}; }

  /// -1 once the program has gone.
  [[nodiscard]] int descriptor() const { return ours_.get(); }
  /// Waits for one. Its type is zero if the program has gone.
  Packet receive();
  bool send(ControlPacket type, std::string_view content = {});

  void askToStop() { page_->stopWanted = 1; }
  [[nodiscard]] Instructions counted() const { return {page_->instructions}; }

 private:
  Descriptor ours_;
  Descriptor theirs_;
  Descriptor pageFile_;
  std::shared_ptr<volatile ControlPage> page_;
  std::string buffer_ = std::string(1 + LargestPacketContent, '\0');
};

}  // namespace evenkeel
