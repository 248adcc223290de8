// Keeps accounts in a file that it rewrites in place, with a journal and a report. Usage: ledger ROUNDS
// REPORT
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { Accounts = 4096, Entries = 100000 };
static uint32_t balances[Accounts];

int main(int count, char** words) {
  if (count < 3) return 2;
  char name[1024];
  snprintf(name, sizeof name, "%s.accounts", words[2]);
  FILE* accounts = fopen(name, "w+");
  FILE* report = fopen(words[2], "w");
  FILE* journal = tmpfile();
  if (accounts == NULL || report == NULL || journal == NULL) return 1;
  fwrite(balances, sizeof balances, 1, accounts);
  uint32_t noise = 1;
  for (int round = 0; round < atoi(words[1]); ++round) {
    rewind(journal);
    for (int i = 0; i < Entries; ++i) fprintf(journal, "%" PRIu32 "\n", noise = noise * 1664525 + 1013904223);
    rewind(journal);
    rewind(accounts);
    if (fread(balances, sizeof balances, 1, accounts) != 1) return 1;
    char line[32];
    for (int i = 0; i < Entries && fgets(line, sizeof line, journal) != NULL; ++i) {
      const uint32_t entry = (uint32_t)strtoul(line, NULL, 10);
      balances[entry >> 20] += entry;
    }
    rewind(accounts);
    fwrite(balances, sizeof balances, 1, accounts);
    fprintf(report, "%d %" PRIu32 "\n", round, balances[round % Accounts]);
    fflush(report);
    fprintf(stderr, "round %d\n", round);
  }
  return fclose(report) | fclose(accounts) | fclose(journal) | remove(name);
}
