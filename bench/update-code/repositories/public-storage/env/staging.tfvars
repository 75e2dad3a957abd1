environment  = "staging"
site_origins = ["https://staging.example.com"]
