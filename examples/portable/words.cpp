// Counts and ranks made-up words with the C++ library. Usage: words ROUNDS
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

int main(int count, char** arguments) {
  const int rounds = count > 1 ? std::atoi(arguments[1]) : 10;
  std::uint32_t noise = 1;
  for (int round = 0; round < rounds; ++round) {
    std::map<std::string, int> counts;
    for (int i = 0; i < 100000; ++i) {
      noise = noise * 1664525 + 1013904223;
      std::string word;
      for (std::uint32_t rest = noise >> 17; rest > 0; rest /= 20) word += static_cast<char>('a' + rest % 20);
      ++counts[word];
    }
    std::vector<std::pair<int, std::string>> ranked;
    ranked.reserve(counts.size());
    for (const auto& [word, times] : counts) ranked.emplace_back(times, word);
    std::sort(ranked.rbegin(), ranked.rend());
    std::printf("%d %zu %s\n", round, ranked.size(), ranked[0].second.c_str());
  }
}
