variable "environment" {
  type = string
}

variable "cidr" {
  type = string
}

variable "office_cidrs" {
  type = list(string)
}
