- id: kindpull-predict
  name: kindpull check --predict
  description: Predict which pods cannot pull their private images. Name the chart in `args`.
  entry: kindpull check --predict
  language: python
  # A release is checked as a whole, whichever of its files has changed.
  pass_filenames: false
  require_serial: true
  files: \.(ya?ml|json|tpl|tgz)$
