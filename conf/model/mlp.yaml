# @package _global_
model:
  kind: mlp
  hidden: 200             # or a list of layers, such as [3000,1000]
  activation: relu        # or sigmoid
  standardise: per_image  # or none, zscore, method_two
  blue_diff: true
lambda: 0                 # strength of the penalty on squared weights
optimiser: adam           # on augmented minibatches; fixed_step and line_search take the full batch as it is
steps: 1200
rate: null                # null suits the optimiser
batch_size: 32
locator: auto             # net or hough: finds the iris where no label gives it
