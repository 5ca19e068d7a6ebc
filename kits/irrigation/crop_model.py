"""A weekly water balance of the root zone, and Jensen's model of the yield that thirst costs."""

M3_PER_MM_HECTARE = 10
EFFICIENCY = 0.85  # The share of pumped water that reaches the roots.
STRESS_BELOW = 0.5  # A crop transpires less once the soil holds under this share of its capacity.
WEEKS_PER_STAGE = 4


def volume_m3(field: dict, depth_mm: float) -> float:
    return depth_mm * field["hectares"] * M3_PER_MM_HECTARE


def margin(farm: dict, field: dict, depths_mm: list[float]) -> float:
    """The harvest's value less the cost of water, for one depth of irrigation a week."""
    capacity = field["soil_capacity_mm"]
    stored = 0.7 * capacity
    relative_yield = 1.0
    for week, depth in enumerate(depths_mm):
        stage = week // WEEKS_PER_STAGE
        demand = field["crop_coefficient"][stage] * farm["reference_et_mm"][week]
        stored = min(capacity, stored + farm["rain_mm"][week] + EFFICIENCY * depth)  # The rest drains away.
        used = max(0.0, min(stored, demand, demand * stored / (STRESS_BELOW * capacity)))
        stored -= used
        relative_yield *= (used / demand) ** (field["sensitivity"][stage] / WEEKS_PER_STAGE)
    harvest = relative_yield * field["value_per_hectare"] * field["hectares"]
    return harvest - farm["price_per_m3"] * volume_m3(field, sum(depths_mm))
