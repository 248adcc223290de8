// libFuzzer's entry for every parser; FUZZ_TARGET chooses one. Refusing input with an Error is right.
#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <map>

#include "base/domain/error.h"
#include "base/domain/shell_words.h"
#include "base/domain/text.h"
#include "base/system/files.h"
#include "base/table/table.h"
#include "client/grammar/command_template.h"
#include "client/inspect/clues.h"
#include "image.h"
#include "learn/reading/command_shape.h"
#include "protocol/cluster/settings.h"
#include "protocol/messages/agent_messages.h"
#include "protocol/messages/client_messages.h"
#include "protocol/messages/wire.h"
#include "record/codec/model_file.h"
#include "record/kernel/kernel_file.h"
#include "record/kernel/trace.h"
#include "record/portable/checkpoint_file.h"
#include "record/tables/joblog.h"
#include "worker/discovery/devices_file.h"

namespace evenkeel {
namespace {

std::string scratch(const char* name) { return fmt::format("{}/{}", std::getenv("FUZZ_FOLDER"), name); }

std::string asFile(const std::string& bytes) {
  writeFileOfParts(scratch("input"), {bytes});
  return scratch("input");
}

void templates(const std::string& bytes) {
  const std::vector<std::string> words = split(bytes, '\0');
  for (const std::string& word : words) {
    if (commandWords(shellQuoted(word)) != std::vector{word}) std::abort();
    soleProgram(word);
  }
  const TemplateOptions options{bytes.size() % 2 == 0, bytes.size() % 3 == 0, {{"name"}}};
  // No word can hold these parentheses, so no Perl is run.
  ReplacementStrings strings(
      {.parentheses = std::string(2, '\0'), .plus = bytes.size() % 5 == 0, .slots = 2});
  if (std::any_of(words.begin(), words.end(),
                  [](const std::string& word) { return word.find('\0') != std::string::npos; }))
    return;
  const std::vector<std::string> arguments{words.back(), "a/b.c"};
  const CommandTemplate command({words.begin(), words.begin() + (std::ssize(words) + 1) / 2}, strings,
                                options);
  commandWords(withSlot(command.expand({arguments}).value_or(""), "2"));
}

void commands(const std::string& bytes) { readingOf({bytes, {{"a", {1}}, {"b.fq", {2}}}}); }

void configs(const std::string& bytes) {
  for (const char* name : {"a.yaml", "a.json", "a.toml", "a.ini"})
    cluesInSettings(settingsIn(name, bytes).value_or(std::vector<ConfigSetting>()));
}

void tables(const std::string& bytes) {
  const Table table(bytes, "table", bytes.size() % 2 == 0 ? "" : "command");
  for (std::size_t row = 0; row < table.size(); ++row) {
    for (std::size_t column = 0; column < table.columns().size(); ++column) {
      csvCell(table.text(row, column));
      if (table.looksLikeNumber(row, column)) static_cast<void>(table.signedNumber(row, column));
    }
  }
}

/// The checksum is put right, so that the fuzzer reaches what lies behind it.
void models(const std::string& bytes) {
  const TimeModel model = decodeModel(bytes.starts_with("evenkeel")
                                          ? bytes
                                          : fmt::format("evenkeel model 1\n{:016x}\n{}", keyOf(bytes), bytes),
                                      "model");
  static_cast<void>(model.predict({{"size", {3}}}, "fast"));
}

void checkpoints(const std::string& bytes) {
  // Those of the sample in tests/data.
  const CheckpointOwner owner{mix(mix(1, 1), keyOf("sh -c \"$SCRIPT\"")), {1}};
  removeTree(scratch("unpacked"));
  unpackFiles(asFile(bytes), owner, {scratch("unpacked")});
  unpackState(scratch("input"), owner, [](std::string_view /*piece*/) {});
}

const std::map<std::string, void (*)(const std::string&)> kTargets{
    {"templates", templates},
    {"commands", commands},
    {"configs", configs},
    {"tables", tables},
    {"models", models},
    {"checkpoints", checkpoints},
    {"requests", [](const std::string& bytes) { message::encode(message::decode<message::Request>(bytes)); }},
    {"replies", [](const std::string& bytes) { message::encode(message::decode<message::Reply>(bytes)); }},
    {"orders", [](const std::string& bytes) { message::encode(message::decode<message::Order>(bytes)); }},
    {"reports", [](const std::string& bytes) { message::encode(message::decode<message::Report>(bytes)); }},
    {"npy", [](const std::string& bytes) { wavelet::readNpy(asFile(bytes)); }},
    {"joblogs", [](const std::string& bytes) { parseJoblog(bytes, "joblog"); }},
    {"traces", [](const std::string& bytes) { parseTrace(bytes); }},
    {"features", [](const std::string& bytes) { featuresOfSize(parseKernelFile(bytes, "features"), 100); }},
    {"devices", [](const std::string& bytes) { parseDevices(bytes, "devices.toml"); }},
    {"invitations", [](const std::string& bytes) { parseAccess(bytes, "invitation"); }}};

}  // namespace
}  // namespace evenkeel

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  static const auto kTarget = evenkeel::kTargets.at(std::getenv("FUZZ_TARGET"));
  try {
    kTarget({bytes, bytes + size});
  } catch (const evenkeel::Error&) {
    return 0;
  }
  return 0;
}
