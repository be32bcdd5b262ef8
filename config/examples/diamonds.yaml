# ggplot2's diamonds: pellucid run diamonds.csv -o out --config diamonds.yaml
table:
  types:
    cut: [Fair, Good, Very Good, Premium, Ideal]
    color: [D, E, F, G, H, I, J]
    clarity: [I1, SI2, SI1, VS2, VS1, VVS2, VVS1, IF]
prepare:
  # Raise a weight, to 4 or so, to order the map by that variable.
  weights: {cut: 1, color: 1, clarity: 1, price: 1}
