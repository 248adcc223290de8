// Follows bodies that attract one another. Usage: nbody ROUNDS
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { Bodies = 200 };
static double place[Bodies][3];
static double speed[Bodies][3];

static void advance(double time) {
  for (int i = 0; i < Bodies; ++i) {
    for (int j = 0; j < Bodies; ++j) {
      const double x = place[j][0] - place[i][0];
      const double y = place[j][1] - place[i][1];
      const double z = place[j][2] - place[i][2];
      const double square = x * x + y * y + z * z + 0.01;
      const double pull = time / (square * sqrt(square));
      speed[i][0] += x * pull;
      speed[i][1] += y * pull;
      speed[i][2] += z * pull;
    }
  }
  for (int i = 0; i < 3 * Bodies; ++i) place[i / 3][i % 3] += speed[i / 3][i % 3] * time;
}

int main(int count, char** words) {
  const int rounds = count > 1 ? atoi(words[1]) : 10;
  for (int i = 0; i < 3 * Bodies; ++i) place[i / 3][i % 3] = i * i % 211 / 10.0;
  for (int round = 0; round < rounds; ++round) {
    for (int i = 0; i < 100; ++i) advance(0.001);
    printf("%d %.17g\n", round, place[round % Bodies][0]);
  }
}
