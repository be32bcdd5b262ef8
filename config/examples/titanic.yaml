# seaborn's Titanic: pellucid run titanic.csv -o out --config titanic.yaml
label: survived
# These repeat other columns, or are mostly empty.
drop: [alive, class, embark_town, who, adult_male, alone, deck]
prepare:
  # The port counts for less than the other variables.
  weights: {embarked: 0.5}
