variable "environment" {
  type = string
}

variable "site_origins" {
  description = "The sites that may read the assets from a browser."
  type        = list(string)
}

variable "backup_days" {
  description = "How long backups are kept."
  type        = number
  default     = 35
}
