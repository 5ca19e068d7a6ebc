/* Prints about 450 KB of synthetic prose. The vocabulary is new for each seed, and a few words are very
 * common while most are rare, as in real text. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { kVocabulary = 8192, kWords = 65000, kLongest = 11 };

static uint64_t state;

/* A linear congruential generator with Knuth's MMIX constants. */
static uint32_t below(uint32_t bound) {
  state = state * 6364136223846793005U + 1442695040888963407U;
  return (uint32_t)(((state >> 32) * bound) >> 32);
}

int main(void) {
  static char words[kVocabulary][kLongest + 1];
  static const char* const gaps[] = {" ", " ", " ", " ", " ", ", ", ".\n", "\t"};
  const char* seed = getenv("THERMITE_SEED");
  if (seed == NULL) return fputs("THERMITE_SEED is not set\n", stderr), EXIT_FAILURE;
  state = strtoull(seed, NULL, 10);
  for (int w = 0; w < kVocabulary; ++w) {
    for (int i = 2 + (int)below(kLongest - 2); i > 0; --i) words[w][i - 1] = (char)('a' + below(26));
  }
  for (int n = 0; n < kWords; ++n) {
    const char* word = words[below(kVocabulary >> below(12))];
    putchar_unlocked(below(10) == 0 ? *word - 'a' + 'A' : *word);
    while (*++word != '\0') putchar_unlocked(*word);
    for (const char* gap = gaps[below(8)]; *gap != '\0'; ++gap) putchar_unlocked(*gap);
  }
  return EXIT_SUCCESS;
}
