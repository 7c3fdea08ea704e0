# Opens the labelling page on a folder of images.
data: ???
classes: {}     # other names for the parts in labels that are there already, such as '{eye:pupil}'
model: shipped  # draws the first guess
port: 8765      # on 127.0.0.1; the next free one if that is taken
browser: true   # open the page, on a desktop
device: auto    # cpu or cuda
