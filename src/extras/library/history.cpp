// The saved text is a stored format: a line with its number, and then a line for each worker and example.
#include <iomanip>
#include <sstream>
#include <stdexcept>

#include "history_content.h"

namespace evenkeel {
namespace {

constexpr std::string_view kHeading = "evenkeel split history 1";

}  // namespace

SplitHistory::SplitHistory() : content_(std::make_shared<Content>()) {}

SplitHistory::SplitHistory(const std::string& saved) {
  auto content = std::make_shared<Content>();
  std::istringstream in(saved);
  in.imbue(std::locale::classic());
  const auto amount = [&] {
    double value = -1;
    if (!(in >> value) || value < 0) throw std::invalid_argument("the split history is damaged");
    return value;
  };
  std::string word;
  if (std::getline(in, word, '\n'); word.substr(0, word.find('\r')) != kHeading)
    throw std::invalid_argument("that is not a split history of this version");
  while (in >> word && word != "end") {
    if (std::string name; word == "worker" && in >> std::quoted(name)) {
      content->costs[name] = {Seconds{amount()}, Seconds{amount()}, amount()};
    } else if (word == "lesson") {
      content->examples.push_back({{amount(), amount(), amount(), amount(), amount()}, amount()});
    } else {
      throw std::invalid_argument("the split history is damaged");
    }
  }
  if (word != "end") throw std::invalid_argument("the split history is cut short");
  content_ = content;
}

std::string SplitHistory::save() const {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  out << kHeading << '\n';
  for (const auto& [name, cost] : content_->costs)
    out << "worker " << std::quoted(name) << ' ' << cost.startUp.count() << ' ' << cost.perUnit.count() << ' '
        << cost.largest << '\n';
  for (const AbilityExample& example : content_->examples) {
    out << "lesson ";
    for (const double value : example.state) out << value << ' ';
    out << example.ability << '\n';
  }
  return out.str() + "end\n";
}

}  // namespace evenkeel
