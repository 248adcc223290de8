// Counts primes with the sieve of Eratosthenes. Usage: sieve ROUNDS
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char composite[8000000];

int main(int count, char** words) {
  const int rounds = count > 1 ? atoi(words[1]) : 10;
  for (int round = 0; round < rounds; ++round) {
    const int limit = (int)sizeof composite - round % 1000 * 100;
    int primes = 0;
    memset(composite, 0, sizeof composite);
    for (int number = 2; number < limit; ++number) {
      if (composite[number]) continue;
      ++primes;
      for (int multiple = 2 * number; multiple < limit; multiple += number) composite[multiple] = 1;
    }
    printf("%d primes below %d\n", primes, limit);
  }
}
