# Builds the exemplar tree and picks frames to label.
input: ???
output: ???
count: 30
pick: teaching    # unlike each other, common, and doubted by the model; or cover (the paper's), or random
round: 1          # a later round adds count frames to those of the earlier ones
model: shipped    # whose doubt counts: in a later round, the adapted one
seed: 0
delta: null       # radians, of the tree's first level; null chooses from the data
scan: false       # also run the paper's frame-by-frame search, and report the tests that it saves
device: auto      # cpu or cuda
workers: null     # CPU cores; null takes all
overwrite: false  # replace picks made with other settings; labelled images always stay
