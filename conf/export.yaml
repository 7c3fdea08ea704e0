# Converts the results of predict to BIDS, NWB or Pupil Player's table.
input: ???        # the output folder of predict
output: ???
format: bids      # or nwb, pupil
task: eyetracking # for BIDS, where a path has no task-<name>
eye: null         # left or right, where a recording's name or layout does not tell
overwrite: false  # replace an export made with other settings
