# @package _global_
defaults:
  - override /model: mlp
model:
  hidden: 2000
  activation: sigmoid
  standardise: method_two
optimiser: line_search
steps: 200
locator: hough
