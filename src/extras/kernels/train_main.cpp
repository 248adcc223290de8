// evenkeel-train: `evenkeel model evaluate` and `train`, apart so that only they load XGBoost.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/domain/error.h"
#include "base/domain/text.h"
#include "base/system/files.h"
#include "client/grammar/extra_commands.h"
#include "client/session/console.h"
#include "extras/kernels/train/evaluation_report.h"
#include "record/codec/model_file.h"

namespace evenkeel {
namespace {

std::string columnNamed(const Dataset& data, const std::string& given, const char* option) {
  std::string name = lowerCased(trimmed(given));
  const std::vector<std::string> names = allFeatures(data);
  if (name == "device" || std::count(names.begin(), names.end(), name) > 0) return name;
  throw Error(fmt::format("{}: {} has no column '{}'{}", option, data.name, printable(given, 60),
                          suggestion(name, names)));
}

void save(const Dataset& data, const Recipe& recipe, const std::string& path) {
  const TimeModel model = fitModel(data, data.all(), recipe);
  writeFile(path, encodeModel(model));
  tell(fmt::format("wrote {}: {}", printable(path), model.description));
}

int evaluateAll(const Arguments& arguments, const Dataset& data, const std::string& group) {
  const Evaluation evaluation = evaluate(data, group, tell);
  if (arguments.has("json")) {
    printJson(evaluationJson(evaluation));
  } else {
    print(evaluationText(evaluation));
  }
  if (const auto path = arguments.value("save")) save(data, evaluation.winner.recipe, *path);
  if (const auto page = arguments.value("output")) writeFile(*page, evaluationPage(data, evaluation));
  return 0;
}

int train(const Arguments& arguments, const Dataset& data, const std::string& group) {
  const auto path = arguments.value("output");
  if (!path) throw Error("model train needs -o MODEL");
  std::vector<const Family*> families = quickFamilies();
  if (const auto name = arguments.value("family")) families = {&familyNamed(*name)};
  const auto features =
      arguments.has("select") ? selectFeatures(data, data.all(), group).kept() : allFeatures(data);
  const Candidate choice =
      quickChoice(data, group, families, {.features = features, .perDevice = arguments.has("per-device")});
  save(data, choice.recipe, *path);
  if (arguments.has("json")) return printJson(scoreJson(choice.score).set("model", choice.recipe.name()));
  return print(fmt::format(
      "On held-out {}, of log time: MAE {:.3f}, RMSE {:.3f}, R2 {:.3f}; median error {:.1f}%\n",
      group.empty() ? "runs" : "values of " + printable(group), choice.score.meanError,
      choice.score.rootMeanSquare, choice.score.explained, 100 * choice.score.medianRelativeError));
}

int runTrainer(const std::vector<std::string>& words) {
  const Subcommand command = modelSubcommand();
  const Arguments arguments(command, words);
  arguments.expectWords(2, 2);
  for (const char* option : {"output", "save"}) {
    const std::string path = arguments.value(option).value_or("");
    if (fileExists(path) && fileIdentity(path) == fileIdentity(arguments.words()[1]))
      throw Error(printable(path) + " is the table of runs; write to another file");
    const std::string folder =
        path.find('/') == std::string::npos ? "." : path.substr(0, path.rfind('/') + 1);
    if (!path.empty() && !fileExists(path) && ::access(folder.c_str(), W_OK) != 0)
      throwSystemError("cannot write " + printable(path));
  }
  if (const auto page = arguments.value("output");
      page && arguments.words()[0] == "evaluate" &&
      tryReadFile(*page).value_or("").starts_with("evenkeel model"))
    throw Error(printable(*page) + " is a model, and evaluate's -o writes a page; --save writes a model");
  Dataset data(Table::read(arguments.words()[1], "device"));
  const std::string group =
      arguments.has("group") ? columnNamed(data, arguments.value("group").value_or(""), "--group") : "";
  for (const std::string& unwanted : arguments.list("without")) {
    const std::string name = columnNamed(data, unwanted, "--without");
    if (name == "device") throw Error("--without cannot leave out the device, which every model needs");
    std::erase_if(data.columns, [&](const Dataset::Column& column) { return column.name == name; });
  }
  return arguments.words()[0] == "train" ? train(arguments, data, group)
                                         : evaluateAll(arguments, data, group);
}

}  // namespace
}  // namespace evenkeel

int main(int count, char** words) {
  try {
    return evenkeel::runTrainer({words + 1, words + count});
  } catch (const std::exception& failure) {
    evenkeel::tell(failure.what());
    return 255;
  }
}
