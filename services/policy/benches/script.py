"""An ordinary analysis, 100 lines long, for the benchmark to scan. It is never run."""

import json
import os
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from genesis import BOT_REPOS_PATH, BOT_SCRATCH_PATH, sanitize_path

ORDERS = Path(BOT_REPOS_PATH) / "default" / "orders"
REPORTS = os.path.join(BOT_SCRATCH_PATH, "reports")
PRODUCT_CODE = re.compile(r"^(?P<family>[A-Z]{2})-(?P<number>\d{4})$")
BANDS = {"small": 0, "medium": 250, "large": 1000}


@dataclass
class Summary:
    shop: str
    orders: int
    revenue: float
    best_family: str

    def line(self):
        return f"{self.shop:<12} {self.orders:>6} {self.revenue:>12,.2f} {self.best_family}"


def load():
    frames = []
    for path in sorted(ORDERS.glob("*.csv")):
        try:
            frame = pd.read_csv(path, parse_dates=["placed"])
        except ValueError as error:
            print(f"skipped {path.name}: {error}")
            continue
        frame["shop"] = path.stem.replace("_", " ").title()
        frames.append(frame)
    if not frames:
        raise SystemExit("no orders")
    return pd.concat(frames, ignore_index=True)


def family(code):
    match = PRODUCT_CODE.match(str(code).strip().upper())
    return match.group("family") if match else "??"


def band(amount):
    return max((name for name, least in BANDS.items() if amount >= least), key=BANDS.get)


def clean(frame):
    frame = frame.dropna(subset=["price", "units"]).query("units > 0").copy()
    frame["amount"] = frame.eval("price * units")
    frame["family"] = frame["product"].map(family)
    frame["band"] = [band(amount) for amount in frame["amount"]]
    low, high = np.percentile(frame["amount"], [1, 99])
    frame["is_outlier"] = (frame["amount"] < low) | (frame["amount"] > high)
    return frame


def summarise(frame):
    for shop, rows in frame.groupby("shop"):
        families = Counter(rows["family"])
        yield Summary(shop, len(rows), float(rows["amount"].sum()), families.most_common(1)[0][0])


def trend(frame):
    weekly = frame.set_index("placed")["amount"].resample("W").sum()
    if len(weekly) < 2:
        return 0.0
    slope, _ = np.polyfit(np.arange(len(weekly)), weekly.to_numpy(), 1)
    return round(float(slope), 2)


orders = clean(load())
summaries = sorted(summarise(orders), key=lambda summary: -summary.revenue)
os.makedirs(REPORTS, exist_ok=True)

with open(f"{REPORTS}/shops.txt", "w") as report:
    for rank, summary in enumerate(summaries, start=1):
        report.write(f"{rank:>2}. {summary.line()}\n")

by_band = orders.pivot_table(index="shop", columns="band", values="amount", aggfunc="sum", fill_value=0)
by_band.to_csv(os.path.join(REPORTS, "bands.csv"))
outliers = orders.loc[orders["is_outlier"], ["shop", "product", "amount"]]
Path(REPORTS, "outliers.json").write_text(json.dumps(outliers.to_dict("records"), indent=2))

sizes = {name: os.path.getsize(os.path.join(REPORTS, name)) for name in os.listdir(REPORTS)}
result = {
    "shops": [summary.shop for summary in summaries[:3]],
    "weekly_trend": trend(orders),
    "outliers": len(outliers),
    "folder": sanitize_path(REPORTS),
    "sizes": sizes,
}
