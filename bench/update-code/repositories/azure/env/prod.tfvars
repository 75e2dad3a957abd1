environment   = "prod"
address_space = "10.10.0.0/16"
office_ranges = ["203.0.113.0/28", "203.0.113.16/28"]

disks = {
  data  = { size = 128 }
  index = { size = 64 }
}
