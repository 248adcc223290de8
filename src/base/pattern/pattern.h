#pragma once

#include <memory>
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
  /// What lies between the matches.
  [[nodiscard]] std::vector<std::string_view> split(std::string_view text) const;

 private:
  [[nodiscard]] std::vector<std::string_view> find(std::string_view text, std::size_t from,
                                                   bool mustAdvance) const;

  std::shared_ptr<pcre2_real_code_8> code_;
};

}  // namespace evenkeel
