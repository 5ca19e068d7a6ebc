CFLAGS = -O1 -w -D_GNU_SOURCE

app: main.c src/solve.c
	$(CC) $(CFLAGS) $^ -lm -o $@

unit: tests/unit.c src/solve.c
	$(CC) $(CFLAGS) $^ -lm -o $@
