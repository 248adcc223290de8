// Lets heat spread over a plate, by a five-point stencil. Usage: heat ROUNDS
#include <stdio.h>
#include <stdlib.h>

static void step(int side, const double* from, double* to) {
  for (int y = 1; y < side - 1; ++y) {
    for (int at = y * side + 1; at < (y + 1) * side - 1; ++at)
      to[at] = 0.2 * (from[at] + from[at - 1] + from[at + 1] + from[at - side] + from[at + side]);
  }
}

int main(int count, char** words) {
  const int rounds = count > 1 ? atoi(words[1]) : 10;
  const int side = count > 2 ? atoi(words[2]) : 400;
  double* plates = malloc(sizeof(double) * 2 * side * side);
  double* other = plates + side * side;
  for (int i = 0; i < side * side; ++i) plates[i] = other[i] = 1 + i * 37 % 101;
  for (int round = 0; round < rounds; ++round) {
    for (int i = 0; i < 50; ++i) {
      step(side, plates, other);
      step(side, other, plates);
    }
    printf("%d %.17g\n", round, plates[side * (side + 1) / 2]);
  }
  free(plates);
}
