# ruff: noqa: F821 - the request supplies `rows`.
import pandas as pd

rides = pd.DataFrame(rows)
rides["at"] = pd.to_datetime(rides["at"])
rides["km"] = pd.to_numeric(rides["km"], errors="coerce")
rides = rides.dropna()

riders = rides.groupby("rider").agg({"km": ["sum", "count"], "at": ["min", "max"]}).reset_index()
riders.columns = ["rider", "km", "rides", "first", "last"]
riders["days"] = (riders["last"] - riders["first"]).dt.days


def kind(rider):
    return "regular" if rider["rides"] > 1 else "visitor"


riders["kind"] = riders.apply(kind, axis=1)
daily = rides.groupby(rides["at"].dt.date)["km"].sum().reset_index()
daily["growth"] = daily["km"].pct_change()
result = {
    "riders": rides["rider"].nunique(),
    "kinds": riders["kind"].value_counts().to_dict(),
    "keenest": riders.sort_values("km", ascending=False).head(1).to_dict("records"),
    "daily": daily.to_dict("records"),
}
