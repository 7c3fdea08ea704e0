# Scores a model against labels.
data: ???         # a labelled folder, or one file of labels
output: ???
classes: {}       # other names for the parts, such as '{eye:pupil}'
model: shipped    # or the path of a model.pt; or kmeans, double_kmeans, blue_diff, threshold
locator: auto     # net or hough, for the MLP and the classical methods
device: auto      # cpu or cuda
workers: null     # CPU cores; null takes all
overwrite: false  # replace scores made with other settings
