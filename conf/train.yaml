# Trains a model on labelled images; with -m, sweeps over lists of values.
data: ???         # a labelled folder, or one file of labels
output: ???
classes: {}       # other names for the parts, such as '{eye:pupil}'
# model: mlp      # or unet. Each brings its own keys, below
# experiment:     # paper, for Chen's recipe; adapt, to fine-tune the shipped model

seed: 0
held_out: 0.2     # share of the labels that only scores the result
train_size: null  # use only this many training labels

device: auto      # cpu or cuda
workers: null     # CPU cores; null takes all
processes: null   # for DDP, on each node; null takes every GPU for a U-Net trained from nothing
nodes: 1
overwrite: false  # replace a run made with other settings

# Plumbing
defaults:
  - _self_
  - model: mlp
  - experiment: null
