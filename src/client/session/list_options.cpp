#include "client/session/list_options.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/domain/error.h"
#include "base/domain/quantities.h"
#include "base/domain/text.h"
#include "client/grammar/escapes.h"
#include "client/session/console.h"
#include "client/session/parallel_numbers.h"

namespace evenkeel {
namespace {

/// GNU parallel's default for --pipe-part.
constexpr std::size_t kPartsPerSlot = 10;

bool hasAny(const Arguments& arguments, std::string_view names) { return !arguments.lastOf(names).empty(); }

/// The value of whichever of those was given last, or `usual` where it was given without one.
std::optional<std::string> lastValue(const Arguments& arguments, std::string_view names,
                                     const char* usual = "") {
  const auto value = arguments.value(arguments.lastOf(names));
  return value && value->empty() ? usual : value;
}

std::optional<std::size_t> countOption(const std::optional<std::string>& text, const char* option) {
  if (!text) return std::nullopt;
  if (toNumber(*text)) return parseInteger(*text, option, 0, std::numeric_limits<int>::max());
  return parseScaled(*text, option);
}

std::optional<std::size_t> linesPerRecord(const Arguments& arguments) {
  const auto lines = countOption(lastValue(arguments, "L max-lines", "1"), "-L");
  return lines == 0U && arguments.lastOf("L max-lines") == "max-lines" ? 1 : lines;
}

std::optional<std::size_t> recordsPerJob(const Arguments& arguments) {
  return arguments.has("max-replace-args") ? countOption(arguments.value("max-replace-args"), "-N")
                                           : countOption(arguments.value("max-args"), "-n");
}

InputOptions readInput(const Arguments& arguments) {
  InputOptions input{.files = arguments.values("arg-file"),
                     .separators = separatorsOf(arguments),
                     .filter = {.skipsFirst = arguments.has("skip-first-line"),
                                .skipsBlank = arguments.has("no-run-if-empty"),
                                .continuesLines = linesPerRecord(arguments).has_value(),
                                .joinsQuoted = arguments.has("csv")},
                     .columnSeparator = arguments.value("colsep"),
                     .csv = arguments.has("csv"),
                     .header = arguments.has("header"),
                     .linksAll = arguments.has("link")};
  if (const auto mark = lastValue(arguments, "E eof"); !mark.value_or("").empty())
    input.filter.endMark = mark;
  if (arguments.has("null")) input.delimiter = {'\0'};
  if (const auto delimiter = arguments.value("delimiter")) {
    input.filter.paragraphs = delimiter->empty();
    input.delimiter = delimiter->empty() ? "\n\n" : unescaped(*delimiter);
  }
  if (!pipesInput(arguments) && !isListed(arguments.value("header").value_or(":"), R"(: 1 .*\n)"))
    throw Error(
        "without --pipe, --header can only be ':', for one line; --table FILE finds a header below title "
        "rows");
  const std::string trim = arguments.value("trim").value_or(input.columnSeparator ? "lr" : "n");
  if (!isListed(trim, "n l r lr rl"))
    throw Error(fmt::format("--trim must be n, l, r or lr, not '{}'", printable(trim, 40)));
  input.trimsLeft = trim.find('l') != std::string::npos;
  input.trimsRight = trim.find('r') != std::string::npos;
  return input;
}

StringOptions readStrings(const Arguments& arguments) {
  StringOptions strings{.parentheses = arguments.value("parens").value_or("{==}"),
                        .plus = arguments.has("plus"),
                        .definitions = arguments.values("rpl"),
                        .slots = slotCount(arguments)};
  for (const auto& [usual, names] : {std::pair("{}", "I replace"),
                                     {"{.}", "extensionreplace"},
                                     {"{/}", "basenamereplace"},
                                     {"{//}", "dirnamereplace"},
                                     {"{/.}", "basenameextensionreplace"},
                                     {"{#}", "seqreplace"},
                                     {"{%}", "slotreplace"}}) {
    if (const auto other = lastValue(arguments, names, usual)) strings.renamed[usual] = *other;
  }
  return strings;
}

void readBundles(const Arguments& arguments, JobListOptions& options) {
  const auto lines = linesPerRecord(arguments);
  const auto records = recordsPerJob(arguments) ? recordsPerJob(arguments) : lines;
  options.dropsArguments = records == 0U;
  options.bundles.records =
      std::max<std::size_t>(records.value_or(hasAny(arguments, "X m xargs") ? limits::kCommandBytes : 1), 1);
  if (hasAny(arguments, "X m")) options.bundles.spreadOver = slotCount(arguments);
  options.repeatsWords = hasAny(arguments, "X max-replace-args") || (lines && !hasAny(arguments, "m xargs"));
  const auto bytes = countOption(arguments.value("max-chars"), "-s");
  options.limitsLength = bytes && *bytes < options.bundles.bytes;
  if (options.limitsLength) options.bundles.bytes = *bytes;
}

CutOptions readCut(const Arguments& arguments) {
  const bool expressions = arguments.has("regexp");
  const auto mark = [&](const char* name, const char* usual) {
    const std::string text = arguments.value(name).value_or(usual);
    return expressions ? text : unescaped(text);
  };
  CutOptions cut{
      .marks = {mark("recstart", ""), mark("recend", arguments.has("recstart") ? "" : "\n"), expressions},
      .records = recordsPerJob(arguments).value_or(0),
      .linesPerRecord = std::max<std::size_t>(linesPerRecord(arguments).value_or(1), 1)};
  cut.skipsFirstLine = arguments.has("skip-first-line");
  if (const auto header = arguments.value("header")) cut.header.emplace(*header);
  if (const auto time = arguments.value("block-timeout"))
    cut.timeout = parseDuration(*time, "--block-timeout");
  return cut;
}

BlockOptions readBlocks(const Arguments& arguments, std::vector<std::string>& words) {
  BlockOptions blocks{.cut = readCut(arguments),
                      .files = arguments.values("arg-file"),
                      .slots = static_cast<std::size_t>(slotCount(arguments)),
                      .removesMarks = arguments.has("remove-rec-sep"),
                      .skipsBlank = arguments.has("no-run-if-empty"),
                      .roundRobin = arguments.has("round-robin"),
                      .warn = tell};
  const bool inParts = arguments.has("pipe-part");
  const Separators isSeparator = separatorsOf(arguments);
  const auto source = std::find_if(words.begin(), words.end(), isSeparator);
  const bool givesArguments = std::any_of(source, words.end(), [&](const std::string& word) {
    return isSeparator(word) && !isSeparator.startsFiles(word);
  });
  std::remove_copy_if(source, words.end(), std::back_inserter(blocks.files), isSeparator);
  words.erase(source, words.end());
  if (givesArguments || inParts == blocks.files.empty()) {
    throw Error(inParts ? "--pipe-part takes its input only from files, which -a or :::: names"
                        : "--pipe takes its input only from standard input; --pipe-part takes files");
  }
  if (words.empty()) throw Error("--pipe and --pipe-part need a command to give the blocks to");
  for (const std::string& name :
       split(inParts ? "max-args max-replace-args L max-lines remove-rec-sep" : "", ' ')) {
    if (arguments.has(name))
      throw Error("--pipe-part cuts by size alone, so it does not go with -N, -n, -L or --rrs; use --pipe");
  }
  if (const std::string name = arguments.lastOf("csv table checkpoint-signal once"); !name.empty())
    throw Error(fmt::format("--pipe and --pipe-part do not go with --{}", name));

  const auto size = arguments.value("block");
  if (inParts && size.value_or("-").starts_with('-')) {
    blocks.partsPerSlot =
        size ? parseInteger(size->substr(1), "--block's number of parts", 1, 100'000) : kPartsPerSlot;
  } else if (size && (blocks.cut.size = parseScaled(*size, "--block")) == 0) {
    throw Error("--block must be above zero");
  }
  return blocks;
}

}  // namespace

Separators separatorsOf(const Arguments& arguments) {
  return {arguments.value("arg-sep").value_or(":::"), arguments.value("arg-file-sep").value_or("::::")};
}

bool pipesInput(const Arguments& arguments) {
  return hasAny(arguments, "pipe pipe-part round-robin cat fifo");
}

bool readsStandardInput(const Arguments& arguments) {
  return !hasAny(arguments, "arg-file table nonall") && !pipesInput(arguments) &&
         std::none_of(arguments.words().begin(), arguments.words().end(), separatorsOf(arguments));
}

JobListOptions readListOptions(const Arguments& arguments, std::vector<std::string>& words) {
  if (arguments.has("once") && hasAny(arguments, "arg-file table"))
    throw Error("--once reads no input, so it does not go with -a or --table");
  if (arguments.values("table").size() > 1) throw Error("--table can be given only once");
  JobListOptions options{.input = readInput(arguments),
                         .table = arguments.value("table"),
                         .namesBlock = hasAny(arguments, "cat fifo"),
                         .strings = readStrings(arguments),
                         .quoteWords = arguments.has("quote"),
                         .shuffles = arguments.has("shuf"),
                         .warn = tell};
  pipesInput(arguments) ? void(options.blocks = readBlocks(arguments, words))
                        : readBundles(arguments, options);
  if (arguments.has("nonall")) {
    words.erase(std::find_if(words.begin(), words.end(), options.input.separators), words.end());
    words.insert(words.end(), {options.input.separators.ofArguments, ":"});
    options.dropsArguments = true;
  }
  if (arguments.has("tag")) options.tag = hasAny(arguments, "onall nonall") ? ":" : "";
  if (const auto tag = arguments.value("tagstring"); !tag.value_or("").empty())
    options.tag = unescaped(*tag, false);
  for (const std::string& variant : arguments.values("variant"))
    options.variants.push_back(variant.substr(variant.find('=') + 1));
  return options;
}

}  // namespace evenkeel
