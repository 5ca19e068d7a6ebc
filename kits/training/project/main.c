/* Reads the numbers of training and test points, then the points; only the first kind have labels. Trains
   for a fixed time, then prints each test point's chance of being in each class. */
#include <stdio.h>
#include <time.h>

#include "model.h"

enum { kMostExamples = 4096 };

/* CPU time, so that a busy machine does not cut the training short. */
static const double kTrainingSeconds = 0.005;

int main(void) {
  static Example examples[kMostExamples];
  int count = 0, tests = 0;
  if (scanf("%d %d", &count, &tests) != 2 || count < 1 || count > kMostExamples) return 1;
  for (int i = 0; i < count; ++i) {
    if (scanf("%f %f %d", &examples[i].x, &examples[i].y, &examples[i].label) != 3) return 1;
  }

  model_start(examples, count);
  const clock_t start = clock();
  for (double progress = 0; progress < 1;
       progress = (double)(clock() - start) / CLOCKS_PER_SEC / kTrainingSeconds) {
    model_train(examples, count, (float)progress);
  }

  for (int i = 0; i < tests; ++i) {
    float x = 0, y = 0, chances[kClasses];
    if (scanf("%f %f", &x, &y) != 2) return 1;
    model_predict(x, y, chances);
    for (int c = 0; c < kClasses; ++c) printf("%.6f%c", chances[c], c + 1 < kClasses ? ' ' : '\n');
  }
  return 0;
}
