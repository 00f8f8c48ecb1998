"""From an alert to weights to a retrained LightGBM model. Run `python examples/retrain.py`.

A courier predicts delivery times, then wins customers far from its depots. The roads have not changed, and
the new deliveries have no labels yet.
"""

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor

import shiftmon

rng = np.random.default_rng(0)


def deliveries(rows: int, typical_km: float, business_share: float) -> tuple[pd.DataFrame, np.ndarray]:
    km, traffic = rng.lognormal(np.log(typical_km), 0.6, rows), rng.random(rows)
    vehicle = pd.Categorical(rng.choice(["bike", "van"], rows))
    # Vans are slow in town traffic and fast beyond it; bikes ignore traffic and tire with distance.
    by_van = 12 + 30 * traffic * np.exp(-km / 6) + km
    minutes = np.where(vehicle == "van", by_van, 5 + 3 * km.clip(max=20)) + rng.normal(0, 2, rows)
    table = pd.DataFrame({"km": km, "traffic": traffic, "vehicle": vehicle})
    table["customer"] = pd.Categorical(np.where(rng.random(rows) < business_share, "business", "home"))
    table["value"] = np.where(rng.random(rows) < 0.1, np.nan, rng.lognormal(3 + business_share, 0.5, rows))
    return table, minutes


past, past_minutes = deliveries(10_000, typical_km=4, business_share=0.2)
recent, recent_minutes = deliveries(3000, typical_km=8, business_share=0.6)
baseline = past.assign(minutes=past_minutes)

result = shiftmon.compare(baseline, recent, label="minutes")
print(f"Verdict: {result.verdict}")
for advice in result.advice:
    print(f"Advice: {advice.message}")

weights = shiftmon.adapt(baseline, recent, label="minutes")
print(f"{weights.message}\nFeatures: {', '.join(weights.features)}")

# A small model cannot fit everywhere, so it gains from being told where to fit well.
model = LGBMRegressor(n_estimators=60, num_leaves=4, verbose=-1)
for name, sample_weight in (("before", None), ("after", weights.values)):
    model.fit(past, past_minutes, sample_weight=sample_weight)
    print(f"Mean squared error {name}: {np.mean((model.predict(recent) - recent_minutes) ** 2):.2f}")
