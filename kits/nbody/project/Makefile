CFLAGS = -std=c11 -O3 -fno-math-errno -Wall -I.
SOURCES = $(wildcard src/*.c src/*.h) gravity.h

worker: worker.c $(SOURCES)
	$(CC) $(CFLAGS) $(filter %.c,$^) -lm -o $@

unit-tests: tests/unit_tests.c $(SOURCES)
	$(CC) $(CFLAGS) $(filter %.c,$^) -lm -o $@

test: unit-tests
	./unit-tests

.PHONY: test
