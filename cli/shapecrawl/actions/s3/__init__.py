"""What commands do with S3."""
