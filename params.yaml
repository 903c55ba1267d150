# A folder, relative to this file, or s3://BUCKET/PREFIX. It must be a store already, unless it is
# a folder here whose name begins with `simulated-`. That is created, and gets simulated tasks.
store: simulated-store
simulated_tasks: 5

# `keep` leaves a setting as the store has it. `dvc repro` makes any other value the store's own.
# `vestige configure --store STORE` shows every setting, and any of them may be added here.
method: keep
seed: keep
data:
  problem: keep
compute:
  device: keep
  threads: keep
memory:
  rank: keep
  steps: keep
replay:
  samples: keep
solver:
  conditioning: keep
  width: keep
  steps: keep
  learning_rate: keep
  sensor_dropout: keep
  fast_share: keep
recipe:
  preset: keep
gate:
  promotion: keep
tracking:
  enabled: keep
