// Counts the ways to place queens on a board, by recursion. Usage: queens ROUNDS
#include <stdio.h>
#include <stdlib.h>

static int ways(unsigned all, unsigned columns, unsigned rising, unsigned falling) {
  if (columns == all) return 1;
  int found = 0;
  for (unsigned open = all & ~(columns | rising | falling); open != 0; open &= open - 1) {
    const unsigned queen = open & -open;
    found += ways(all, columns | queen, (rising | queen) << 1, (falling | queen) >> 1);
  }
  return found;
}

int main(int count, char** words) {
  const int rounds = count > 1 ? atoi(words[1]) : 10;
  for (int round = 0; round < rounds; ++round) {
    const unsigned first = 1U << round % 14;
    printf("%d %d\n", round, ways((1U << 14) - 1, first, first << 1, first >> 1));
  }
}
