// Walks an array in strides, as Heerekar's cache test does. Usage: stride ROUNDS [BYTES_A_STEP] [MEGABYTES]
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

int main(int count, char** words) {
  const int rounds = count > 1 ? atoi(words[1]) : 10;
  const uint32_t stride = (count > 2 ? atoi(words[2]) : 64) / sizeof(uint32_t);
  const uint32_t size = (uint32_t)(count > 3 ? atoi(words[3]) : 16) << 18;
  uint32_t* cells = malloc(size * sizeof *cells);
  uint32_t noise = 1;
  for (uint32_t i = 0; i < size; ++i) cells[i] = noise = (noise ^ noise >> 15) * 2246822519U + i;
  uint32_t at = 0;
  for (int round = 0; round < rounds; ++round) {
    for (int step = 0; step < 4000000; ++step) {
      noise = cells[at] += noise;
      at += stride;
      if (at >= size) at = (at + 1) % size;
    }
    printf("%d %" PRIu32 "\n", round, noise);
    fflush(stdout);
  }
  free(cells);
}
