#pragma once

enum { kClasses = 3 };

typedef struct {
  float x, y;
  int label;
} Example;

void model_start(const Example* examples, int count);
/* Called until the time is up. `progress` is the share of it that has gone. */
void model_train(const Example* examples, int count, float progress);
void model_predict(float x, float y, float chances[kClasses]);
