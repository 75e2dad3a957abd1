variable "environment" {
  type = string
}

variable "address_space" {
  type = string
}

variable "office_ranges" {
  description = "Where administrators connect from."
  type        = list(string)
}

variable "plan_sku" {
  type    = string
  default = "B1"
}

variable "disks" {
  type = map(object({
    size = number
    sku  = optional(string, "StandardSSD_LRS")
  }))
}
