# @package _global_
defaults:
  - override /model: unet
held_out: 0.05
steps: 24000
rate: 3.0e-3
batch_size: 128
replay: 12
compile: false
