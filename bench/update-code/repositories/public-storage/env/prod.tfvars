environment  = "prod"
site_origins = ["https://shop.example.com"]
backup_days  = 90
