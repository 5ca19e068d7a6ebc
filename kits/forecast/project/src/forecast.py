"""Reads a line of daily sales, oldest first, and prints the next 28 days."""

WEEK = 7
HORIZON = 28


def forecast(sales: list[float]) -> list[float]:
    last_week = sales[-WEEK:]
    return [last_week[day % WEEK] for day in range(HORIZON)]


if __name__ == "__main__":
    for value in forecast([float(word) for word in input().split()]):
        print(f"{value:.1f}")
