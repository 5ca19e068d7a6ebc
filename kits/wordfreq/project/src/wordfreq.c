/* Prints the 100 most frequent words of standard input, each after its count. A word is a run of ASCII
 * letters, in any case. Ties come in alphabetical order. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tuning.h"

enum { kTop = 100 };

typedef struct Entry {
  struct Entry* next;
  long count;
  char word[];
} Entry;

static Entry* buckets[BUCKETS];
static size_t distinct;

static void* resize(void* memory, size_t size) {
  void* resized = realloc(memory, size);
  if (resized == NULL) abort();
  return resized;
}

static size_t bucket_of(const char* word) {
  size_t hash = 0;
  for (; *word != '\0'; ++word) hash += (unsigned char)*word;
  return hash % BUCKETS;
}

static void count_word(const char* word, size_t length) {
  Entry** link = &buckets[bucket_of(word)];
  while (*link != NULL && strcmp((*link)->word, word) != 0) link = &(*link)->next;
  if (*link == NULL) {
    *link = resize(NULL, sizeof(Entry) + length + 1);
    (*link)->next = NULL;
    (*link)->count = 0;
    memcpy((*link)->word, word, length + 1);
    ++distinct;
  }
  ++(*link)->count;
}

static void count_input(void) {
  static unsigned char buffer[READ_BYTES];
  size_t capacity = 64;
  size_t length = 0;
  char* word = resize(NULL, capacity);
  for (ssize_t size = 1; size > 0;) {
    size = read(STDIN_FILENO, buffer, sizeof buffer);
    if (size <= 0) buffer[0] = ' '; /* Ends the last word. */
    for (ssize_t i = 0; i < size || i == 0; ++i) {
      if (isalpha(buffer[i])) {
        if (length + 1 == capacity) word = resize(word, capacity *= 2);
        word[length++] = (char)tolower(buffer[i]);
      } else if (length > 0) {
        word[length] = '\0';
        count_word(word, length);
        length = 0;
      }
    }
  }
  free(word);
}

static int by_rank(const void* left, const void* right) {
  const Entry* a = *(const Entry* const*)left;
  const Entry* b = *(const Entry* const*)right;
  if (a->count != b->count) return a->count > b->count ? -1 : 1;
  return strcmp(a->word, b->word);
}

static void print_top(void) {
  Entry** ranking = (Entry**)resize(NULL, (distinct + 1) * sizeof(Entry*));
  size_t size = 0;
  for (size_t b = 0; b < BUCKETS; ++b) {
    for (Entry* entry = buckets[b]; entry != NULL; entry = entry->next) ranking[size++] = entry;
  }
  qsort((void*)ranking, size, sizeof(Entry*), by_rank);
  for (size_t i = 0; i < size && i < kTop; ++i) printf("%ld %s\n", ranking[i]->count, ranking[i]->word);
  free((void*)ranking);
}

int main(void) {
  count_input();
  print_top();
  return EXIT_SUCCESS;
}
