environment   = "staging"
address_space = "10.11.0.0/16"
office_ranges = ["203.0.113.0/28"]

disks = {
  data = { size = 32 }
}
