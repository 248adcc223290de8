#include "record/portable/program_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "base/domain/hash.h"
#include "base/system/files.h"

namespace evenkeel {
namespace {

constexpr std::string_view kOpening = "#!/bin/sh\n# Made by evenkeel cc, format 1: ";
constexpr std::size_t kIdentityLength = 16;
constexpr std::size_t kScriptBytes = 2048;

// Only a file can be executed, so the part is copied to a cache, which drops what is a month old.
constexpr std::string_view kScript = R"sh(
case ${{EVENKEEL_ISA:-$(uname -m)}} in
{}  *) echo "$0: it has no code for ${{EVENKEEL_ISA:-$(uname -m)}}" >&2; exit 126 ;;
esac
for ek_cache in "${{XDG_CACHE_HOME:-${{HOME:-/dev/null}}/.cache}}/evenkeel/programs" "${{TMPDIR:-/tmp}}/evenkeel-${{USER:-programs}}" ""; do
  [ -n "$ek_cache" ] || {{ echo "$0: cannot unpack itself into ~/.cache or ${{TMPDIR:-/tmp}}" >&2; exit 126; }}
  ek_file=$ek_cache/$ek_name
  [ -O "$ek_cache" ] && [ -x "$ek_file" ] && break
  (umask 077; mkdir -p "$ek_cache" && [ -O "$ek_cache" ] || exit
   find "$ek_cache" -type f -name 'part-*' -mtime +30 -exec rm -f {{}} +
   tail -c +$ek_start "$0" | head -c $ek_size >"$ek_file.$$" && [ $(wc -c <"$ek_file.$$") = $ek_size ] &&
     chmod 700 "$ek_file.$$" && {{ sync "$ek_file.$$"; mv -f "$ek_file.$$" "$ek_file"; }} && [ -x "$ek_file" ] ||
     ! rm -f "$ek_file.$$") </dev/null 2>/dev/null && break
done
export EVENKEEL_PROGRAM="$0"
eval "exec $EVENKEEL_WRAPPER" '"$ek_file" "$@"'
exit 126
)sh";

}  // namespace

std::string programFile(const std::string& identity, const std::vector<std::string>& executables) {
  std::string cases;
  std::string parts;
  for (std::size_t i = 0; i < kInstructionSets.size(); ++i) {
    cases += fmt::format("  {}) ek_name=part-{:016x} ek_start={} ek_size={} ;;\n", kInstructionSets.at(i),
                         keyOf(executables.at(i)), kScriptBytes + parts.size() + 1, executables[i].size());
    parts += executables[i];
  }
  std::string script = std::string(kOpening) + identity + fmt::format(kScript, cases);
  script.resize(kScriptBytes, '\n');
  return script + parts;
}

std::optional<std::string> identityOfProgram(const std::string& path) {
  std::string start(kOpening.size() + kIdentityLength, '\0');
  const Descriptor file = tryOpen(path, O_RDONLY | O_NONBLOCK);
  if (!file || ::pread(file.get(), start.data(), start.size(), 0) != std::ssize(start) ||
      !start.starts_with(kOpening))
    return std::nullopt;
  return start.substr(kOpening.size());
}

}  // namespace evenkeel
