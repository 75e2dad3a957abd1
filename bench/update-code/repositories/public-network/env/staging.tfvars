environment  = "staging"
cidr         = "10.1.0.0/16"
office_cidrs = ["203.0.113.0/28"]
