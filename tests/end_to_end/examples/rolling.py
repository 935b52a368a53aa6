# ruff: noqa: F821 - the request supplies `readings`.
import pandas as pd

river = pd.DataFrame(readings)
river["day"] = pd.to_datetime(river["day"])
river = river.sort_values("day")
score = (river["level"] - river["level"].mean()) / river["level"].std()
result = {
    "floods": river.loc[score.abs() > 3, "day"].dt.strftime("%d %b").tolist(),
    "last_five": river["level"].rolling(5).mean().iloc[-1],
    "too_few": river["level"].rolling(50).sum().iloc[-1],
}
