#!/usr/bin/env python3
"""Writes the small invented tables in data/examples, which the configs in configs/ train on."""

import csv
import gzip
import io
import math
import random
from collections.abc import Iterator
from pathlib import Path

Row = dict[str, object]
FOLDER = Path(__file__).resolve().parents[1] / "data" / "examples"
REGIONS = {"north": 0.3, "south": -0.2, "east": 0.0, "west": -0.1}


def churn(rng: random.Random) -> Iterator[Row]:
    plans = {"monthly": 1.0, "yearly": -0.6, "family": -1.2}
    for number in range(2500):
        region, plan = rng.choice(list(REGIONS)), rng.choice(list(plans))
        months, fee, calls = rng.randint(1, 72), round(rng.uniform(10, 90), 2), int(rng.expovariate(0.6))
        odds = math.exp(REGIONS[region] + plans[plan] - months / 18 + fee / 50 + 0.5 * calls - 1.2)
        yield {
            "customer": f"c-{number}",
            "region": region,
            "plan": plan,
            "months": months,
            "fee": fee if rng.random() > 0.05 else "",
            "support_calls": calls,
            "churned": "yes" if rng.random() < odds / (1 + odds) else "no",
        }


def claims(rng: random.Random) -> Iterator[Row]:
    for _ in range(2500):
        region, age, power = rng.choice(list(REGIONS)), rng.randint(18, 85), rng.randint(40, 220)
        years = rng.uniform(0.1, 1)
        rate = math.exp(REGIONS[region] + 1.2 * (age < 26) + power / 200 - 1.2)
        count, time = 0, rng.expovariate(rate)
        while time < years:
            count, time = count + 1, time + rng.expovariate(rate)
        yield {"region": region, "age": age, "power": power, "log_years": round(math.log(years), 3), "claims": count}


def searches(rng: random.Random) -> Iterator[Row]:
    for query in range(150):
        for _ in range(rng.randint(8, 20)):
            match, clicks, days = round(rng.random(), 3), int(rng.expovariate(0.02)), rng.randint(0, 900)
            worth = 3 * match + math.log1p(clicks) / 3 - days / 900 + rng.gauss(-1, 0.5)
            relevance = min(3, max(0, int(worth)))
            yield {
                "query": f"q{query}",
                "text_match": match,
                "clicks": clicks,
                "days_old": days,
                "relevance": relevance,
            }


def main() -> None:
    for make in (churn, claims, searches):
        rows = list(make(random.Random(1)))
        text = io.StringIO()
        writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
        (FOLDER / f"{make.__name__}.csv.gz").write_bytes(gzip.compress(text.getvalue().encode(), mtime=0))


if __name__ == "__main__":
    main()
