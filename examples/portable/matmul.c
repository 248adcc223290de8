// Multiplies two matrices of doubles, again and again. Usage: matmul ROUNDS
#include <stdio.h>
#include <stdlib.h>

enum { Side = 300 };
static double left[Side][Side];
static double right[Side][Side];
static double product[Side][Side];

static void multiply(void) {
  for (int row = 0; row < Side; ++row) {
    for (int column = 0; column < Side; ++column) {
      double sum = 0;
      for (int k = 0; k < Side; ++k) sum += left[row][k] * right[k][column];
      product[row][column] = sum;
    }
  }
}

int main(int count, char** words) {
  const int rounds = count > 1 ? atoi(words[1]) : 10;
  for (int round = 0; round < rounds; ++round) {
    for (int i = 0; i < Side * Side; ++i) {
      left[i / Side][i % Side] = (i * 7 + round) % 13 / 13.0;
      right[i / Side][i % Side] = (i * 3 + round) % 17 / 17.0 + product[i % Side][i / Side] / 1000;
    }
    multiply();
    printf("%d %.17g\n", round, product[round % Side][Side / 2]);
  }
}
