#pragma once

/* How many bodies are pulled in one pass over the others. */
#define LANES 1
