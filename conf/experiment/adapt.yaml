# @package _global_
defaults:
  - override /model: unet
init: shipped
adapt: true
steps: 240
rate: 3.0e-4
batch_size: 32
rendered_share: 0.25
rendered_pool: 250
edge_tolerance: 0.0
distortion: 0.2
compile: false
