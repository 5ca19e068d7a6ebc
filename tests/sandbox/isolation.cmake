# Tests of the weaker levels of isolation.
