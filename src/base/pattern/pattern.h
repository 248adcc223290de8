#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct pcre2_real_code_8;

namespace evenkeel {

/// A regular expression in Perl's syntax, over bytes.
class Pattern {
 public:
  /// Throws an Error that says what is wrong with it.
  explicit Pattern(std::string_view expression);

  /// The first match and its groups, as parts of `text`; nothing if there is none. Both throw an Error if the
  /// search takes too long.
  [[nodiscard]] std::vector<std::string_view> find(std::string_view text) const {
    return find(text, 0, false);
  }
  /// The same from that offset on. With `mustAdvance`, an empty match just there does not count.
  [[nodiscard]] std::vector<std::string_view> find(std::string_view text, std::size_t from,
                                                   bool mustAdvance) const;
  /// What lies between the matches and, as in Perl, what their groups capture.
  [[nodiscard]] std::vector<std::string_view> split(std::string_view text) const;
  /// With up to `most` matches replaced by what `change` makes of each.
  [[nodiscard]] std::string replace(std::string_view text, std::size_t most,
                                    const std::function<std::string(std::string_view)>& change) const;

  /// An expression that matches just that text.
  static std::string literal(std::string_view text);

 private:
  std::shared_ptr<pcre2_real_code_8> code_;
};

}  // namespace evenkeel
