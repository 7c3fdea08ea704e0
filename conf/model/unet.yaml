# @package _global_
model:
  kind: unet
  widths: [48, 96, 128]
init: null              # a model.pt, or shipped, to go on from
adapt: false            # hold on to what init knows wherever the labels are silent
steps: 27000
rate: 2.5e-3
batch_size: 64
replay: 1               # times that each view is used; raise it where a GPU waits for the cores
rendered_share: 0.8     # of each batch
rendered_pool: 12000    # rendered eyes in memory, renewed as training goes
edge_tolerance: 0.2     # how much larger than its label a pupil may be
distortion: 1.0         # 0 to 1: how far views of labelled eyes are turned, stretched and degraded
compile: true           # torch.compile, which needs a C++ compiler
