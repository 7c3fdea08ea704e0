# Measures a photo, a video or a folder tree of both.
input: ???
output: ???
model: shipped       # or the path of a model.pt; or kmeans, double_kmeans, blue_diff, threshold
locator: auto        # net or hough, for the MLP and the classical methods
eyes: auto           # or 1 or 2
roi: null            # [x,y,width,height]: look only here
corrections: null    # a labels.csv whose outlines replace the model's
mm_per_px: null      # adds pupil_mm
iris_mm: null        # adds pupil_mm, from the iris diameter
masks: true          # of photos

colour: true         # iris colour and texture, of colour photos
white_balance: null  # sclera, or a grey patch as [x,y,width,height]
cutouts: false       # the bare iris on a transparent ground
strips: false        # the iris unwrapped, with its validity mask

fps: null            # makes each folder of photos a recording, and replaces a video's own rate
focal_px: null       # adds perspective to the eye model
targets: null        # a table of known gaze targets, for calibration
video_masks: false   # a PNG for every frame
overlay: false       # a copy of each video with the eye model drawn on it

device: auto         # cpu or cuda; auto takes every visible GPU
workers: null        # CPU cores; null takes all
shard: 0/1           # I/N: this machine's part of the inputs
overwrite: false     # replace results made with other settings
