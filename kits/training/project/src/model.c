/* One hidden layer and a softmax, trained by stochastic gradient descent. */
#include "../model.h"

#include <math.h>
#include <stdlib.h>

#define HIDDEN 64

enum { kStepsPerCall = 50 };

static float x_weight[HIDDEN], y_weight[HIDDEN], bias[HIDDEN], class_weight[kClasses][HIDDEN];
static float hidden[HIDDEN];

static float activation(float input) { return tanhf(input); }
static float slope(float output) { return 1 - output * output; }
static float random_weight(void) { return (float)(6 * drand48() - 3); }

void model_start(const Example* examples, int count) {
  for (int h = 0; h < HIDDEN; ++h) {
    x_weight[h] = random_weight();
    y_weight[h] = random_weight();
    bias[h] = random_weight();
  }
}

void model_predict(float x, float y, float chances[kClasses]) {
  for (int h = 0; h < HIDDEN; ++h) hidden[h] = activation(x_weight[h] * x + y_weight[h] * y + bias[h]);
  float largest = -INFINITY, sum = 0;
  for (int c = 0; c < kClasses; ++c) {
    float logit = 0;
    for (int h = 0; h < HIDDEN; ++h) logit += class_weight[c][h] * hidden[h];
    chances[c] = logit;
    largest = fmaxf(largest, logit);
  }
  for (int c = 0; c < kClasses; ++c) sum += chances[c] = expf(chances[c] - largest);
  for (int c = 0; c < kClasses; ++c) chances[c] /= sum;
}

static void learn(const Example* example, float rate) {
  float error[kClasses];
  model_predict(example->x, example->y, error);
  error[example->label] -= 1;
  for (int h = 0; h < HIDDEN; ++h) {
    float blame = 0;
    for (int c = 0; c < kClasses; ++c) {
      blame += error[c] * class_weight[c][h];
      class_weight[c][h] -= rate * error[c] * hidden[h];
    }
    const float step = rate * blame * slope(hidden[h]);
    x_weight[h] -= step * example->x;
    y_weight[h] -= step * example->y;
    bias[h] -= step;
  }
}

void model_train(const Example* examples, int count, float progress) {
  const float rate = 0.03F;
  for (int step = 0; step < kStepsPerCall; ++step) learn(&examples[lrand48() % count], rate);
}
