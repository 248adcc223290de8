#include "client/grammar/built_in_strings.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/domain/error.h"
#include "base/domain/job.h"
#include "base/domain/quantities.h"
#include "base/domain/text.h"
#include "base/system/files.h"

namespace evenkeel {
namespace {

using Captures = std::vector<std::string_view>;
using Edit = std::function<std::string(std::string_view)>;
constexpr std::size_t kNowhere = std::string_view::npos;

std::string_view withoutExtension(std::string_view path) {
  const std::size_t last = path.find_last_of("./");
  return last != kNowhere && path[last] == '.' ? path.substr(0, last) : path;
}

/// As dirname(1).
std::string_view folderOf(std::string_view path) {
  const std::size_t nameEnd = path.find_last_not_of('/');
  if (nameEnd == kNowhere) return path.empty() ? "." : "/";
  const std::size_t slash = path.rfind('/', nameEnd);
  if (slash == kNowhere) return ".";
  const std::size_t folderEnd = path.find_last_not_of('/', slash);
  return folderEnd == kNowhere ? "/" : path.substr(0, folderEnd + 1);
}

/// Where the last `count` extensions start, if there are that many.
std::size_t startOfExtensions(std::string_view path, int count) {
  for (; count > 0; --count) {
    const std::string_view stem = withoutExtension(path);
    if (stem.size() == path.size()) return kNowhere;
    path = stem;
  }
  return path.size();
}

Replacement editing(Edit edit) {
  return {[edit = std::move(edit)](const Subject& subject) { return Value{edit(subject.argument)}; }};
}

Spelling fixed(std::string text, Replacement replacement) {
  return {std::move(text), std::nullopt,
          [replacement = std::move(replacement)](const Captures&) { return replacement; }};
}

template <class Part>
Spelling partOfPath(std::string text, Part part) {
  return fixed(std::move(text), editing([part](std::string_view path) { return std::string(part(path)); }));
}

Spelling ofJob(std::string text, Replacement::Needs needs,
               std::function<std::string(const Subject&)> valueOf) {
  return fixed(std::move(text), {[valueOf = std::move(valueOf)](const Subject& subject) {
                                   return Value{valueOf(subject), false};
                                 },
                                 Replacement::Scope::Job, needs});
}

Spelling onlyWhere(std::string text, bool (*holds)(std::span<const std::string>)) {
  return fixed(std::move(text), {[holds](const Subject& subject) {
                 return Value{std::string(subject.argument), true, !holds(subject.job.arguments)};
               }});
}

/// `inside` is an expression for what stands between the braces.
Spelling withCaptures(const std::string& inside, std::function<Edit(const Captures&)> make) {
  return {"{", Pattern::literal("{") + inside + "\\}", [make = std::move(make)](const Captures& captures) {
            try {
              return editing(make(captures));
            } catch (const Error& failure) {
              throw Error(fmt::format("--plus: '{}' is not a valid regular expression: {}",
                                      printable(captures[0], 60), failure.what()));
            }
          }};
}

/// The first capture goes into `form` to make what is searched for. A match becomes the second capture, or
/// what `change` makes of it.
Spelling substitution(const std::string& inside, const char* form, std::size_t most,
                      const Edit& change = {}) {
  return withCaptures(inside, [=](const Captures& captures) -> Edit {
    const Pattern pattern(fmt::format(fmt::runtime(form), captures[0]));
    std::string other(captures.size() > 1 ? captures[1] : "");
    const Edit each = change ? change : [other](std::string_view) { return other; };
    return [=](std::string_view text) { return pattern.replace(text, most, each); };
  });
}

std::string upperCased(std::string_view text) {
  std::string upper(text);
  for (char& c : upper) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return upper;
}

Edit substring(const Captures& captures) {
  const auto numberAt = [&](std::size_t at) {
    return at < captures.size() ? static_cast<std::size_t>(toNumber(captures[at]).value_or(0)) : kNowhere;
  };
  return [from = numberAt(0), length = numberAt(1)](std::string_view text) {
    return std::string(text.substr(std::min(from, text.size()), length));
  };
}

std::string padded(std::uint32_t number, std::uint32_t highest) {
  return fmt::format("{:0{}}", number, std::to_string(highest).size());
}

void addExtensions(std::vector<Spelling>& strings, int count) {
  const std::string dots(count, '.');
  const auto stem = [count](std::string_view path) { return path.substr(0, startOfExtensions(path, count)); };
  strings.push_back(partOfPath("{" + dots + "}", stem));
  strings.push_back(
      partOfPath("{/" + dots + "}", [stem](std::string_view path) { return stem(baseName(path)); }));
  strings.push_back(partOfPath("{+" + dots + "}", [count](std::string_view path) {
    const std::size_t start = startOfExtensions(path, count);
    return start == kNowhere ? "" : path.substr(start + 1);
  }));
}

}  // namespace

std::vector<Spelling> usualStrings() {
  return {partOfPath("{}", std::identity()),
          partOfPath("{.}", withoutExtension),
          partOfPath("{/}", baseName),
          partOfPath("{//}", folderOf),
          partOfPath("{/.}", [](std::string_view path) { return withoutExtension(baseName(path)); }),
          ofJob("{#}", {.sequence = true},
                [](const Subject& subject) { return std::to_string(subject.job.sequence); }),
          ofJob("{%}", {}, [](const Subject& subject) {
            return subject.slot == 0 ? std::string(1, kSlotMarker) : std::to_string(subject.slot);
          })};
}

std::vector<Spelling> plusStrings(int slots) {
  std::vector<Spelling> strings{
      partOfPath("{+/}",
                 [](std::string_view path) {
                   return path.substr(0, path.rfind('/') == kNowhere ? 0 : path.rfind('/'));
                 }),
      partOfPath("{+.}",
                 [](std::string_view path) {
                   return path.rfind('.') == kNowhere ? "" : path.substr(path.rfind('.') + 1);
                 }),
      ofJob("{##}", {.total = true},
            [](const Subject& subject) { return std::to_string(subject.job.total); }),
      ofJob("{0#}", {.sequence = true, .total = true},
            [](const Subject& subject) { return padded(subject.job.sequence, subject.job.total); }),
      ofJob("{0%}", {.slot = true}, [slots](const Subject& subject) { return padded(subject.slot, slots); }),
      onlyWhere("{choose_k}",
                [](std::span<const std::string> all) {
                  return std::adjacent_find(all.begin(), all.end(), std::greater_equal()) == all.end();
                }),
      onlyWhere("{uniq}",
                [](std::span<const std::string> all) {
                  return std::set(all.begin(), all.end()).size() == all.size();
                }),
      withCaptures(":-([^}]+)",
                   [](const Captures& captures) -> Edit {
                     return [usual = std::string(captures[0])](std::string_view text) {
                       return text.empty() || text == "0" ? usual : std::string(text);
                     };
                   }),
      withCaptures(":(\\d{1,9})", substring),
      withCaptures(":(\\d{1,9}):(\\d{1,9})", substring),
      substitution("##([^#}][^}]*)", "^{}", 1),
      substitution("#([^#}][^}]*)", "(?U)^{}", 1),
      substitution("%%([^}]+)", "{}$", 1),
      substitution("%([^}]+)", "^.*\\K(?U){}$", 1),
      substitution("//([^}]+?)/([^}]*)", "{}", kAnySize),
      substitution("/#([^}]+?)/([^}]*)", "^{}", 1),
      substitution("/%([^}]+?)/([^}]*)", "{}$", 1),
      substitution("/([^}]+?)/([^}]*)", "{}", 1),
      substitution("\\^\\^([^}]+)", "{}", kAnySize, upperCased),
      substitution("\\^([^}]+)", "^(?:{})", 1, upperCased),
      substitution(",,([^}]+)", "{}", kAnySize, lowerCased),
      substitution(",([^}]+)", "^(?:{})", 1, lowerCased)};
  for (const int count : {2, 3}) addExtensions(strings, count);
  for (const auto& [text, variable] :
       {std::pair("{slot}", "JOBSLOT"), {"{host}", "SSHHOST"}, {"{sshlogin}", "SSHLOGIN"}})
    strings.push_back(
        ofJob(text, {}, [name = variable](const Subject&) { return fmt::format("${{PARALLEL_{}}}", name); }));
  return strings;
}

}  // namespace evenkeel
