#include "cli/manual.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "base/domain/text.h"
#include "base/system/files.h"

namespace evenkeel {
namespace {

std::string roff(std::string_view text) {
  std::string escaped = "\\&";
  for (const char c : text)
    escaped += c == '\\'   ? "\\e"
               : c == '-'  ? "\\-"
               : c == '\'' ? "\\(aq"
               : c == '\n' ? "\n\\&"
                           : std::string(1, c);
  return escaped;
}

std::string opening(const std::string& name, const std::string& summary, const std::string& usage) {
  return fmt::format(".TH {0} 1 \"\" \"Evenkeel " EVENKEEL_VERSION
                     "\"\n.SH NAME\n{0} \\- {1}\n.SH SYNOPSIS\n.B evenkeel\n{2}\n",
                     name, roff(split(summary, '\n')[0]), roff(usage));
}

std::string listed(const Subcommand& command, std::initializer_list<Standing> standings) {
  std::string list;
  for (const Option& option : command.options) {
    if (std::count(standings.begin(), standings.end(), option.standing) == 0) continue;
    const std::string form =
        join(spellingsOf(option), ", ") + (option.value == nullptr ? "" : fmt::format(" {}", option.value));
    list += fmt::format(".TP\n.B {}\n{}\n", roff(form), roff(helpOf(option)));
  }
  return list;
}

std::string pageOf(const Subcommand& command) {
  std::string page = opening(fmt::format("evenkeel-{}", command.name), command.summary,
                             fmt::format("{} {}", command.name, command.usage)) +
                     fmt::format(".SH DESCRIPTION\n{}\n{}", roff(command.summary),
                                 command.options.empty() ? "" : ".SH OPTIONS\n");
  page += listed(command, {Standing::Own, Standing::Supported});
  if (std::any_of(command.options.begin(), command.options.end(), std::mem_fn(&Option::refused))) {
    page += fmt::format(
        ".SH OPTIONS OF GNU PARALLEL THAT CHANGE NOTHING\n{}.SH OPTIONS OF GNU PARALLEL THAT ARE REFUSED\n{}",
        listed(command, {Standing::Inert}), listed(command, {Standing::Cosmetic, Standing::Refused}));
  }
  return page +
         fmt::format(".SH EXAMPLE\n.nf\n{}\n.fi\n.SH SEE ALSO\n.BR evenkeel (1)\n", roff(command.example));
}

}  // namespace

int writeManual(const std::vector<Subcommand>& subcommands, const std::string& folder) {
  makeFolders(folder);
  std::string index =
      opening("evenkeel", "run batches of commands on unequal CPUs and GPUs", "COMMAND [OPTION...]") +
      ".SH COMMANDS\n";
  for (const Subcommand& command : subcommands) {
    writeFileOfParts(fmt::format("{}/evenkeel-{}.1", folder, command.name), {pageOf(command)});
    index +=
        fmt::format(".TP\n.BR evenkeel\\-{} (1)\n{}\n", command.name, roff(split(command.summary, '\n')[0]));
  }
  writeFileOfParts(folder + "/evenkeel.1", {index,
                                            ".SH ENVIRONMENT\n.TP\n.B EVENKEEL_HOME\nThe folder for settings "
                                            "and state, in place of the XDG folders.\n"
                                            ".SH SEE ALSO\nThe manual is in share/doc/evenkeel.\n"});
  return 0;
}

}  // namespace evenkeel
