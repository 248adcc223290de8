#include "record/kernel/kernel_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/domain/error.h"
#include "base/domain/quantities.h"
#include "base/domain/text.h"

namespace evenkeel {
namespace {

using nlohmann::json;

constexpr double kUsualGroup = 64;
constexpr double kLargestCount = 1e30;

double operandOf(std::string_view word, const LaunchShape& launch) {
  if (const auto number = toNumber(word)) return *number;
  const std::size_t digits = std::min(word.find_first_of("0123456789"), word.size());
  const auto index =
      static_cast<std::size_t>(std::clamp(toNumber(word.substr(digits)).value_or(0), 0.0, 1e6));
  if (word.starts_with("argument")) return index < launch.arguments.size() ? launch.arguments[index] : 0;
  if (index >= launch.global.size()) return 1;
  if (word.starts_with("global")) return launch.global.at(index);
  return launch.local.at(index) > 0 ? launch.local.at(index)
         : index == 0               ? std::min(kUsualGroup, launch.global[0])
                                    : 1;
}

std::optional<double> operate(std::string_view word, double a, double b) {
  if (word == "+") return a + b;
  if (word == "-") return a - b;
  if (word == "*") return a * b;
  if (word == "/") return b == 0 ? 0 : a / b;
  if (word == "max") return std::max(a, b);
  if (word == "min") return std::min(a, b);
  if (word == "log") return a > 1 && b > 1 ? std::log(a) / std::log(b) : 0;
  if (word == "power") return std::pow(std::abs(a), b);
  return std::nullopt;
}

double evaluate(const std::string& formula, const LaunchShape& launch) {
  std::vector<double> stack;
  for (const std::string& word : split(formula, ' ')) {
    const auto result =
        stack.size() < 2 ? std::nullopt : operate(word, stack[stack.size() - 2], stack.back());
    if (result) stack.resize(stack.size() - 2);
    stack.push_back(result ? *result : operandOf(word, launch));
  }
  return stack.back() > 0 ? std::min(stack.back(), kLargestCount) : 0;
}

KernelDescription readKernel(const std::string& name, const json& fields) {
  KernelDescription kernel{name};
  for (const auto& [key, value] : fields.items()) {
    if (key == "launch_model") {
      value.at("arguments").get_to(kernel.arguments);
      value.at("formulas").get_to(kernel.formulas);
      kernel.dimensions = std::clamp(value.at("dimensions").get<int>(), 1, 3);
    } else if (value.is_string()) {
      kernel.features[lowerCased(key)].text = value;
    } else if (!value.is_null()) {
      kernel.features[lowerCased(key)].number = value;
    }
  }
  return kernel;
}

}  // namespace

bool countsWork(std::string_view feature) {
  return feature.starts_with("estimated_") || isListed(feature, "work_items launches");
}

Features KernelDescription::featuresFor(const LaunchShape& launch) const {
  Features all = features;
  if (formulas.empty()) return all;
  const double items = std::min(launch.global[0] * launch.global[1] * launch.global[2], kLargestCount);
  all["data_size"].number = *std::max_element(launch.global.begin(), launch.global.end());
  all["work_items"].number = items;
  all["launches"].number = 1;
  for (const auto& [count, formula] : formulas)
    all[count].number = std::round(items * evaluate(formula, launch));
  return all;
}

LaunchShape KernelDescription::launchOfSize(double size) const {
  LaunchShape launch{.arguments = std::vector(arguments.size(), size)};
  std::fill_n(launch.global.begin(), dimensions, size);
  return launch;
}

KernelFile parseKernelFile(std::string text, const std::string& name) {
  constexpr int kDeepest = 8;
  try {
    const json document =
        json::parse(withoutByteOrderMark(std::move(text)), [&](int depth, auto /*event*/, json& /*value*/) {
          if (depth > kDeepest) throw Error(name + " is nested too deeply to be a file of features");
          return true;
        });
    if (!document.is_object() || document.empty())
      throw Error(name + " holds no features; 'evenkeel kernel features --json' writes them");
    if (!std::all_of(document.begin(), document.end(), [](const json& value) { return value.is_object(); }))
      return {readKernel("", document)};
    KernelFile kernels;
    for (const auto& [kernel, fields] : document.items()) kernels.push_back(readKernel(kernel, fields));
    return kernels;
  } catch (const json::exception& failure) {
    const std::string_view cause = failure.what();
    throw Error(fmt::format("{} is not a file of features:{}", name,
                            printable(cause.substr(cause.find(']') + 1), 300)));
  }
}

std::string formatKernelFile(const KernelFile& kernels) {
  json document = json::object();
  for (const KernelDescription& kernel : kernels) {
    json& fields = document[kernel.name];
    for (const auto& [name, value] : kernel.features) {
      const bool whole = value.number == std::floor(value.number) && std::abs(value.number) < 1e18;
      fields[name] = whole ? json(static_cast<std::int64_t>(value.number)) : json(value.number);
    }
    fields["launch_model"] = {
        {"arguments", kernel.arguments}, {"dimensions", kernel.dimensions}, {"formulas", kernel.formulas}};
  }
  return document.dump(-1, ' ', false, json::error_handler_t::replace) + '\n';
}

void addFeatures(Features& total, const Features& part) {
  for (const auto& [name, value] : part) {
    const auto [entry, added] = total.try_emplace(name, value);
    double& sum = entry->second.number;
    if (!added && value.isNumber())
      sum = name == "data_size" ? std::max(sum, value.number) : sum + value.number;
  }
}

Features featuresOfSize(const KernelFile& kernels, std::optional<double> size) {
  Features total;
  for (const KernelDescription& kernel : kernels) {
    const bool estimate = size && !kernel.features.contains("work_items");
    addFeatures(total, estimate ? kernel.featuresFor(kernel.launchOfSize(*size)) : kernel.features);
  }
  if (const auto given = total.find("data_size"); given == total.end() || given->second.number == 0) {
    total.erase("data_size");
    if (size) total["data_size"].number = *size;
  }
  return total;
}

}  // namespace evenkeel
