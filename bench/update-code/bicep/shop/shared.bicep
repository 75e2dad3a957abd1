@export()
var alertDefaults = {
  severity: 2
  window: 'PT5M'
}
