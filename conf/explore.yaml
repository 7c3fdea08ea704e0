# Shows every classical method's steps on one photo.
input: ???
output: ???
locator: hough    # or net: finds the iris for the steps that work within it
device: auto      # cpu or cuda
overwrite: false  # replace the report of another photo
