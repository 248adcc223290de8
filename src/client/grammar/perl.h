#pragma once

#include <sys/types.h>

#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "base/system/files.h"
#include "client/grammar/replacement.h"

namespace evenkeel {

extern const std::string_view kPerlEvaluator;

/// The one perl process that evaluates a command's {= =} and --rpl. Any thread may use it. Each call throws
/// an Error with Perl's own message.
class Perl {
 public:
  Perl();
  Perl(const Perl&) = delete;
  Perl& operator=(const Perl&) = delete;
  ~Perl();

  /// `captures` are what $$1, $$2 ... stand for. Returns the number to evaluate it by.
  std::string compile(std::string_view code, const std::vector<std::string_view>& captures);
  Value evaluate(const std::string& expression, const Subject& subject);

 private:
  /// Returns the outcome and its text.
  std::pair<std::string, std::string> ask(const std::vector<std::string_view>& fields);

  std::mutex mutex_;
  Descriptor link_;
  pid_t process_ = 0;
};

}  // namespace evenkeel
