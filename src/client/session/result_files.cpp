#include "client/session/result_files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <climits>

#include "base/domain/text.h"
#include "client/session/console.h"
#include "record/tables/joblog.h"

namespace evenkeel {
namespace {

Descriptor newFile(const std::string& path) {
  makeParentFolders(path);
  return openFile(path, O_WRONLY | O_CREAT | O_TRUNC, 0666);
}

void writeOrThrow(const Descriptor& file, std::string_view text, const std::string& name) {
  if (writeFully(file.get(), text) != text.size()) throwSystemError("cannot write " + printable(name));
}

std::string asFileName(std::string_view text) {
  std::string name;
  for (const char c : text) name += c == '/' ? "\\_" : c == '\\' ? "\\\\" : std::string(1, c);
  return name.substr(0, NAME_MAX);
}

/// Options and negative numbers start with a sign too, and run nothing.
bool wouldRunInSpreadsheet(std::string_view cell) {
  const std::string_view text = trimmed(cell);
  return text.find_first_of("=@") == 0 ||
         (text.find_first_of("+-") == 0 && text.find_first_of("(|!") != std::string_view::npos);
}

void copyTo(Client& client, const JobRecord& job, OutputStyle style, const Descriptor& out,
            const Descriptor& err) {
  style.out = out.get();
  style.err = err.get();
  style.beforeWriting = {};
  JobOutput(client, std::move(style)).catchUp(job, job.attempts.back());
}

}  // namespace

ResultFiles::ResultFiles(ResultOptions options) : options_(std::move(options)) {
  for (const auto& [ending, form] :
       {std::pair(".csv", Form::Csv), {".tsv", Form::Tsv}, {".json", Form::JsonLines}}) {
    if (lowerCased(options_.name).ends_with(ending) && !options_.pattern->hasReplacement()) form_ = form;
  }
}

void ResultFiles::open() {
  const std::string& name = options_.name;
  if (name.empty() || options_.pattern->hasReplacement()) return;
  if (inTable() && name.substr(0, name.rfind('.')) == "-") {
    table_ = Descriptor(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
    return;
  }
  makeParentFolders(inTable() ? name : name + '/');
  if (!inTable()) return;
  table_ = openFile(name, O_WRONLY | O_CREAT | (options_.appends ? O_APPEND : O_TRUNC), 0666);
  hasHeader_ = ::lseek(table_.get(), 0, SEEK_END) > 0;
}

/// A folder for each argument's name, in their order, and in it one for its value.
std::string ResultFiles::folderOf(const JobSpec& job) const {
  std::string folder = options_.name + '/';
  if (job.hasInput()) return fmt::format("{}{}/", folder, job.sequence);
  const std::vector<std::string> arguments = job.argumentList();
  const std::vector<std::string>& names = options_.argumentNames;
  const std::size_t width = options_.recordWidth > 0 ? options_.recordWidth : arguments.size();
  for (std::size_t first = 0; first < arguments.size(); first += width) {
    std::vector<std::pair<std::string, std::string>> named;
    for (std::size_t at = 0; at < width && first + at < arguments.size(); ++at)
      named.emplace_back(at < names.size() ? names[at] : std::to_string(at + 1), arguments[first + at]);
    if (!names.empty()) std::sort(named.begin(), named.end());
    for (const auto& [name, value] : named)
      folder += fmt::format("{}/{}/", asFileName(name), asFileName(value));
  }
  return folder;
}

ResultFiles::Paths ResultFiles::pathsOf(const JobSpec& job, int slot) const {
  const std::vector<std::string> arguments = job.argumentList();
  const std::string path =
      options_.pattern->hasReplacement()
          ? withSlot(options_.pattern->expand({arguments, job.sequence}).value_or(""), std::to_string(slot))
          : folderOf(job);
  if (path.ends_with('/')) return {path + "stdout", path + "stderr", path + "seq"};
  return {path, path + ".err", path + ".seq"};
}

bool ResultFiles::has(const JobSpec& job) const { return fileExists(pathsOf(job, 1).sequence); }

std::string ResultFiles::saveInFiles(Client& client, const JobRecord& job, const OutputStyle& style) const {
  const OutputStyle plain{.echoesCommand = style.echoesCommand};
  if (options_.name.empty()) {
    std::string path = options_.temporaryFolder + "/parXXXXXX.par";
    const Descriptor file(::mkostemps(path.data(), 4, O_CLOEXEC));
    if (!file) throwSystemError("cannot make a file in " + options_.temporaryFolder);
    copyTo(client, job, plain, file, openFile("/dev/null", O_WRONLY));
    return path;
  }
  const Paths paths = pathsOf(job.spec, job.attempts.back().slotNumber);
  copyTo(client, job, plain, newFile(paths.out), newFile(paths.err));
  // Last, as --resume goes by it.
  writeOrThrow(newFile(paths.sequence), std::to_string(job.spec.sequence), paths.sequence);
  return paths.out;
}

std::string ResultFiles::rowOf(const std::vector<std::string>& cells) {
  const char separator = form_ == Form::Csv ? ',' : '\t';
  std::string row;
  for (const std::string& cell : cells) {
    const bool marked = wouldRunInSpreadsheet(cell);
    if (marked && !std::exchange(toldOfMark_, true))
      tell(fmt::format("in {}, a cell that a spreadsheet would run gets a ' before it",
                       printable(options_.name)));
    const bool quoted = std::any_of(
        cell.begin(), cell.end(), [&](char c) { return c == separator || c == '"' || (c >= 0 && c <= ' '); });
    row.append(quoted ? "\"" : "").append(marked ? "'" : "");
    for (const char c : cell) row.append(c == '"' ? 2 : 1, c);
    row.append(quoted ? "\"" : "") += &cell == &cells.back() ? '\n' : separator;
  }
  return row;
}

void ResultFiles::addRow(Client& client, const JobRecord& job, const OutputStyle& style) {
  const AttemptRecord& attempt = job.attempts.back();
  const std::array files{Descriptor(::memfd_create("out", MFD_CLOEXEC)),
                         Descriptor(::memfd_create("err", MFD_CLOEXEC))};
  copyTo(client, job, style, files[0], files[1]);
  const auto textOf = [](const Descriptor& file) {
    ::lseek(file.get(), 0, SEEK_SET);
    return readAll(file.get(), "a job's output");
  };
  std::vector<std::string> names = split(trimmed(kJoblogHeader), '\t');
  std::vector<std::string> cells =
      split(joblogRow(job.spec, attempt.devices.at(0), attempt.startDate, attempt.result.value(), ""), '\t');
  for (std::string& cell : cells) cell = std::string(trimmed(cell));
  cells.back() = job.commandOf(attempt);
  const std::vector<std::string> arguments = job.spec.argumentList();
  if (form_ == Form::JsonLines) {
    std::string row = "{ ";
    for (std::size_t at = 0; at < cells.size(); ++at)
      row += fmt::format("\"{}\": {}, ", names[at],
                         isListed(names[at], "Host Command") ? Json(cells[at]).text() : cells[at]);
    std::vector<std::string> values;
    values.reserve(arguments.size());
    for (const std::string& argument : arguments) values.push_back(Json(argument).text());
    row += fmt::format("\"V\": [ {} ], \"Stdout\": {}, \"Stderr\": {} }}\n", join(values, ","),
                       Json(textOf(files[0])).text(), Json(textOf(files[1])).text());
    return writeOrThrow(table_, row, options_.name);
  }
  for (std::size_t at = 0; at < arguments.size(); ++at)
    names.push_back(at < options_.argumentNames.size() ? options_.argumentNames[at]
                                                       : fmt::format("V{}", at + 1));
  names.insert(names.end(), {"Stdout", "Stderr"});
  cells.insert(cells.end(), arguments.begin(), arguments.end());
  cells.insert(cells.end(), {textOf(files[0]), textOf(files[1])});
  writeOrThrow(table_, (std::exchange(hasHeader_, true) ? "" : rowOf(names)) + rowOf(cells), options_.name);
}

void ResultFiles::save(Client& client, const JobRecord& job, const OutputStyle& style) {
  if (inTable()) return addRow(client, job, style);
  const std::string path = saveInFiles(client, job, style);
  if (options_.printsNames) OutputCopier(client, job.attempts.back(), Stream::Out, style).put(path + '\n');
}

}  // namespace evenkeel
