CFLAGS = -std=c11 -O2 -Wall

wordfreq: $(wildcard src/*.c src/*.h)
	$(CC) $(CFLAGS) $(filter %.c,$^) -o $@

test: wordfreq
	sh tests/run.sh

.PHONY: test
